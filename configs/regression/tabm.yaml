_target_: nsdt.models.baselines.tabm.TabMRegressor
