defaults: [openml, _self_]
id: 46960
task: multiclass
copy: benchmark/students_dropout.parquet
