defaults: [openml, _self_]
id: 46958
task: multiclass
copy: benchmark/splice.parquet
