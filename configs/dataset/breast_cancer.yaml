_target_: nsdt.datasets.breast_cancer.load
data_dir: ${data_dir}
