defaults: [openml, _self_]
id: 46931
task: regression
copy: benchmark/medical_insurance.parquet
