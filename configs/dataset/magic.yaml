defaults: [openml, _self_]
id: 1120
task: binary
copy: benchmark/magic.parquet
