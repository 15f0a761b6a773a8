# Any table on OpenML: dataset=openml dataset.id=46932
_target_: nsdt.datasets.openml.load
id: ???
target: null  # by default, the one that OpenML names
task: null  # binary, multiclass or regression; by default, what the target's type says
copy: null  # a Parquet file under data_dir, with the target last, that is read if it exists
data_dir: ${data_dir}
