defaults: [openml, _self_]
id: 46917
task: regression
copy: benchmark/concrete.parquet
