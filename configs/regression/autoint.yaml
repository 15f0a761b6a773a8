_target_: nsdt.models.baselines.autoint.AutoIntRegressor
