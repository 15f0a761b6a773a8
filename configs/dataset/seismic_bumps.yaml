defaults: [openml, _self_]
id: 46956
task: binary
copy: benchmark/seismic_bumps.parquet
