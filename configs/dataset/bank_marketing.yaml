defaults: [openml, _self_]
id: 46910
task: binary
copy: benchmark/bank_marketing.parquet
