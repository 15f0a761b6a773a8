defaults: [openml, _self_]
id: 38
task: binary
copy: benchmark/sick.parquet
