defaults: [openml, _self_]
id: 46935
task: binary
copy: benchmark/hr_analytics.parquet
