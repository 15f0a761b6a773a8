defaults: [openml, _self_]
id: 46947
task: binary
copy: benchmark/online_shoppers.parquet
