defaults: [openml, _self_]
id: 46979
task: binary
copy: benchmark/jm1.parquet
