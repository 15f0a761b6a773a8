_target_: nsdt.datasets.planted.load
data_dir: ${data_dir}
