_target_: nsdt.datasets.insurance.load
data_dir: ${data_dir}
