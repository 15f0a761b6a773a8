# @package _global_
# The leaderboard's suite: 18 tables with two classes, 5 with more, and 7 for regression.
protocol:
  further_entries:
    ramp_rules:
      256_rules: {max_rules: 256, max_interactions: null}
    gnsdt:  # the best variant of the study of ingredients
      boosted_32x8: {start: boosting, max_leaves: 256, leaves_per_tree: 8, n_bins: 48}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: leaderboard
      dataset: >-
        heloc, bank_marketing, online_shoppers, magic, spambase, phoneme, electricity,
        amazon_employee_access, polish_bankruptcy, bank_customer_churn, hr_analytics,
        qsar_biodeg, blood_transfusion, diabetes130, jm1, seismic_bumps, in_vehicle_coupon,
        sick,
        maternal_health_risk, students_dropout, splice, satimage, segment,
        diamonds, concrete, airfoil, wine_quality, abalone, medical_insurance, protein
      model: >-
        dtree, rforest, linear, lightgbm, catboost, ebm_defaults, aplr, ft_transformer, tabm,
        gnsdt, ramp_rules
      seed: 0,1,2
      fold: seed
