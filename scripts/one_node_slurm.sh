#!/usr/bin/env bash
# A SLURM cluster of this machine alone, for tests. It needs Debian's slurm-wlm and munge.
#
#   scripts/one_node_slurm.sh start FOLDER && export SLURM_CONF=FOLDER/slurm.conf
#   scripts/one_node_slurm.sh stop FOLDER
#
# All its files are in FOLDER, and it listens on the loopback interface only. It has one
# partition, cpu, that runs two jobs at a time, no GPU and no accounting (sacct fails).
set -euo pipefail
PATH=$PATH:/usr/sbin

fail() {
    echo "error: $*" >&2
    exit 1
}

# retry COMMAND...: repeat it until it succeeds, for at most a minute.
retry() {
    for _ in $(seq 300); do
        if "$@"; then return; fi
        sleep 0.2
    done
    return 1
}

node_is_idle() { [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; }
queue_is_empty() { [ -z "$(squeue --noheader 2>/dev/null)" ]; }

# The name is checked too, since another program may have taken the number in a stale pid file.
is_running() {
    local pid
    pid=$(cat "$folder/$1.pid" 2>/dev/null) && grep -qs "^$pid ($1) [^Z]" "/proc/$pid/stat"
}
has_stopped() { ! is_running "$1"; }

write_config() {
    local address ports
    # With NoInAddrAny, SLURM listens on the address of the host's name and on no other.
    address=$(getent ahostsv4 "$(hostname)" | awk 'NR == 1 { print $1 }') || true
    [[ $address == 127.* ]] || fail "$(hostname) is not a loopback address; add it to /etc/hosts"
    read -ra ports < <(python3 -c 'import socket
free = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
print(*(server.getsockname()[1] for server in free))')

    cat >"$SLURM_CONF" <<END
ClusterName=onenode
SlurmctldHost=$(hostname -s)($address)
SlurmctldPort=${ports[0]}
SlurmdPort=${ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$folder/munge.sock
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
NodeName=localhost NodeAddr=$address CPUs=2 RealMemory=40000
PartitionName=cpu Nodes=localhost Default=YES MaxTime=1-0 State=UP
END
}

start() {
    for program in mungekey munged slurmctld slurmd sbatch; do
        command -v $program >/dev/null || fail "no $program; install slurm-wlm and munge"
    done
    has_stopped munged || fail "a cluster is running in $folder already"
    mkdir -p "$folder/state" "$folder/spool"
    write_config
    trap stop EXIT
    mungekey --create --force --keyfile="$folder/munge.key"
    # --force accepts a folder that other users cannot enter, as temporary ones are.
    munged --force --key-file="$folder/munge.key" --socket="$folder/munge.sock" \
        --pid-file="$folder/munged.pid" --log-file="$folder/munged.log" \
        --seed-file="$folder/munged.seed"
    slurmctld -f "$SLURM_CONF"
    slurmd -f "$SLURM_CONF" -N localhost
    retry node_is_idle || fail "the node did not come up; see the logs in $folder"
    trap - EXIT
}

stop() {
    if is_running slurmctld; then
        scancel --partition=cpu || true
        retry queue_is_empty || echo "warning: some jobs have not ended" >&2
    fi
    for daemon in slurmd slurmctld munged; do
        if is_running $daemon; then
            kill "$(cat "$folder/$daemon.pid")"
            retry has_stopped $daemon || fail "$daemon did not stop"
        fi
    done
}

[[ $# == 2 && $1 =~ ^(start|stop)$ ]] || fail "usage: $0 start|stop FOLDER"
folder=$(realpath -m "$2")
export SLURM_CONF=$folder/slurm.conf
"$1"
