_target_: nsdt.datasets.census.load
data_dir: ${data_dir}
