# @package _global_
# G-NSDT with one ingredient changed at a time, on the leaderboard's 18 tables with two classes.
protocol:
  further_entries:
    gnsdt:
      random_start: {start: random}
      boosted_start: {start: boosting}
      minimum: {tnorm: minimum}
      lukasiewicz: {tnorm: lukasiewicz}
      bilinear_operator: {operator: bilinear}
      no_regularizers: {regularizer_weight: 0.0}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: leaderboard
      dataset: >-
        heloc, bank_marketing, online_shoppers, magic, spambase, phoneme, electricity,
        amazon_employee_access, polish_bankruptcy, bank_customer_churn, hr_analytics,
        qsar_biodeg, blood_transfusion, diabetes130, jm1, seismic_bumps, in_vehicle_coupon,
        sick
      model: gnsdt
      seed: 0,1,2
      fold: seed
