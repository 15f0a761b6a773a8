# A model's arguments are layered: its file, tuned values, the budget's, then the command line.
defaults:
  - _self_
  - hydra/default_sweeper
  - dataset: credit
  - model: gnsdt
  - optional tuned@model: ${dataset}/${model}
  - budget: cpu
  - optional budget@model: ${budget}/${model}
  - optional regression: ${model}
  - optional search: ${model}
  - protocol: performance
  - optional tuned@protocol.tuned: ${dataset}/${model}_${protocol}
  - optional budget@protocol.tuned: ${budget}/${model}_${protocol}
  - logger: wandb
  - experiment: null
  - override hydra/help: nsdt
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

regression: {}  # what changes in the model if the target is an amount, beyond regressors.yaml
search: {n_trials: 16}  # for protocol=tune
seed: 0  # of training; `fold` takes the fold's number
split_seed: 0
fold: null  # 0 to 4, or `seed` or `noise_seed` for that number mod 5; null is the 70/10/20 split
noise_seed: null  # of the noise pattern; null takes the seed
only: null  # one of the protocol's fits, such as random_start or trial_3; null for all
data_dir: ${oc.env:NSDT_DATA_DIR,data}
results_dir: results/${budget.name}
accelerator: auto  # cpu, gpu or auto
threads: 1  # per run
force: false  # fit again what has a record
save_network: false  # keep a trained network's parameters beside its record

hydra:
  output_subdir: null  # the record holds the settings
  run:
    dir: ${results_dir}/logs
  sweep:
    dir: ${results_dir}/logs
    subdir: .
  job:
    name: nsdt
