_target_: nsdt.datasets.higgs.load
data_dir: ${data_dir}
