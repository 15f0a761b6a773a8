_target_: nsdt.datasets.credit.load
data_dir: ${data_dir}
