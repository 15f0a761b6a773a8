defaults: [openml, _self_]
id: 182
task: multiclass
copy: benchmark/satimage.parquet
