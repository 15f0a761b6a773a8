defaults: [openml, _self_]
id: 36
task: multiclass
copy: benchmark/segment.parquet
