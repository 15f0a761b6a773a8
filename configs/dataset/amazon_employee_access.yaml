defaults: [openml, _self_]
id: 46905
task: binary
copy: benchmark/amazon_employee_access.parquet
