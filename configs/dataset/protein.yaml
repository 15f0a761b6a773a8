defaults: [openml, _self_]
id: 46949
task: regression
copy: benchmark/protein.parquet
