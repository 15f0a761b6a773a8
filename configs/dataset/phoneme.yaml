defaults: [openml, _self_]
id: 1489
task: binary
copy: benchmark/phoneme.parquet
