#!/bin/sh
# The whole reproduction at the published network sizes, one GPU job per run.
# From the checkout, on a login node, in tmux:  scripts/reproduce_on_slurm.sh PARTITION [ACCOUNT]
# The checkout and the data must be on a file system that the nodes share.
set -eu

partition=${1:?give the name of a GPU partition}
account=${2:-null}

exec make reproduce-tables BUDGET=paper LAUNCHER=slurm JOBS=16 \
    ARGS="hydra.launcher.partition=$partition hydra.launcher.account=$account threads=4"
