_target_: nsdt.models.ramp.classifier.RampRulesClassifier
max_rules: 32
max_conditions: 4
monotonic_cst: null
l2: 3.0
learning_rate: 0.03
max_epochs: 5
class_weight: balanced
