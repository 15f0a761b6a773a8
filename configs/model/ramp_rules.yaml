_target_: nsdt.models.ramp_rules.RampRulesClassifier
max_rules: 64
max_interactions: auto
max_conditions: 4
monotonic_cst: null
teacher: boosting
l2: 3.0
class_weight: balanced
