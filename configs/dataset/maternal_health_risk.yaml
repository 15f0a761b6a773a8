defaults: [openml, _self_]
id: 46941
task: multiclass
copy: benchmark/maternal_health_risk.parquet
