# For an amount, a model's XClassifier becomes XRegressor, and its class weights are left out.
# This lists what else changes for an adapter, by its estimator. `by_loss` has the estimator's
# arguments under the dataset's loss. A file regression/<model>.yaml with a _target_ replaces both.
sklearn.tree.DecisionTreeClassifier:
  estimator: {criterion: squared_error}
  by_loss: &tree_losses
    poisson: {criterion: poisson}
    gamma: {criterion: poisson}  # scikit-learn's trees lack gamma

sklearn.ensemble.RandomForestClassifier:
  by_loss: *tree_losses

sklearn.linear_model.LogisticRegression:
  estimator:
    _target_: sklearn.linear_model.TweedieRegressor
    alpha: 0.0001  # on the mean loss; like Ridge's default on 10,000 rows
    solver: newton-cholesky
  by_loss:
    poisson: {power: 1}
    gamma: {power: 2}

nsdt.models.baselines.knn.NearestNeighbors:
  estimator: {_target_: sklearn.neighbors.KNeighborsRegressor}

lightgbm.LGBMClassifier:
  by_loss:
    poisson: {objective: poisson}
    gamma: {objective: gamma}

interpret.glassbox.ExplainableBoostingClassifier:
  by_loss:
    poisson: {objective: poisson_deviance}
    gamma: {objective: gamma_deviance}
catboost.CatBoostClassifier:
  by_loss:
    poisson: {loss_function: Poisson}
    gamma: {loss_function: "Tweedie:variance_power=1.99"}  # CatBoost lacks gamma, which is 2
aplr.APLRClassifier:
  by_loss:
    poisson: {loss_function: poisson, link_function: log}
    gamma: {loss_function: gamma, link_function: log}
