"""The paper's two models and their baselines, as scikit-learn estimators."""
