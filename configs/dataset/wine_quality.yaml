defaults: [openml, _self_]
id: 46964
task: regression
copy: benchmark/wine_quality.parquet
