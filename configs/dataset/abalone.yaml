defaults: [openml, _self_]
id: 183
task: regression
copy: benchmark/abalone.parquet
