defaults: [openml, _self_]
id: 44
task: binary
copy: benchmark/spambase.parquet
