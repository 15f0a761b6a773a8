defaults: [openml, _self_]
id: 46922
task: binary
copy: benchmark/diabetes130.parquet
