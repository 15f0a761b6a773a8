defaults: [openml, _self_]
id: 46950
task: binary
copy: benchmark/polish_bankruptcy.parquet
