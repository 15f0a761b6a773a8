defaults: [openml, _self_]
id: 46937
task: binary
copy: benchmark/in_vehicle_coupon.parquet
