_target_: nsdt.models.ramp.regressor.RampRulesRegressor
