defaults: [openml, _self_]
id: 46904
task: regression
copy: benchmark/airfoil.parquet
