defaults: [openml, _self_]
id: 151
task: binary
copy: benchmark/electricity.parquet
