# One array task per unfinished run. At the time limit it is requeued, and resumes from its last epoch.
defaults:
  - submitit_slurm

partition: null
account: null
gpus_per_node: 1
cpus_per_task: ${threads}
mem_gb: 16
timeout_min: 240
max_num_timeout: 5
array_parallelism: 32
additional_parameters:
  requeue: true  # after preemption or a node's failure too
