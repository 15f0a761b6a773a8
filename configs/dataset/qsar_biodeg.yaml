defaults: [openml, _self_]
id: 46952
task: binary
copy: benchmark/qsar_biodeg.parquet
