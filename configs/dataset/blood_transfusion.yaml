defaults: [openml, _self_]
id: 46913
task: binary
copy: benchmark/blood_transfusion.parquet
