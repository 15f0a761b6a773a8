shares: {higgs: 1.0, insurance: 1.0, credit: 0.25, census: 0.1}
train_share: ${oc.select:search.shares.${hydra:runtime.choices.dataset},1.0}
space:
  estimator:
    learning_rate: [0.03, 0.06, 0.1]
    interactions: [15, 30, 60, 90]
    max_bins: [64, 256, 1024]
    max_interaction_bins: [16, 32, 64]
    smoothing_rounds: [0, 20, 75]
