defaults: [openml, _self_]
id: 46923
task: regression
copy: benchmark/diamonds.parquet
