_target_: nsdt.models.ramp_rules.RampRulesRegressor
