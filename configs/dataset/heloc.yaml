defaults: [openml, _self_]
id: 46932
task: binary
copy: benchmark/heloc.parquet
