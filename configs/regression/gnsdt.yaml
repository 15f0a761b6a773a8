_target_: nsdt.models.nsdt.GNSDTRegressor
