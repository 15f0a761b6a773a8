_target_: nsdt.models.baselines.snn.SNNRegressor
