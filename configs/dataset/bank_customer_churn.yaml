defaults: [openml, _self_]
id: 46911
task: binary
copy: benchmark/bank_customer_churn.parquet
