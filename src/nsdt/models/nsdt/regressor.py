"""G-NSDT for amounts and counts. The paper has classifiers only."""

from collections.abc import Mapping
from typing import Any, ClassVar

from nsdt.models.nsdt.estimator import FuzzyTreeEstimator
from nsdt.models.nsdt.regularizers import Regularizer
from nsdt.models.rule_model import RuleRegressor


class GNSDTRegressor(FuzzyTreeEstimator, RuleRegressor):
    """Generalized NSDT that starts from a regression tree.

    Each path from the root to a leaf is a rule, which learns its own thresholds and sets. The
    prediction, or its log, is a weighted sum of the rules.

    Parameters
    ----------
    loss : {"squared_error", "poisson", "gamma"}, default="squared_error"
        With "poisson", for counts, and "gamma", for positive amounts, each rule multiplies the
        prediction.
    max_leaves : int, default=128
        The maximum number of leaves of the tree, and so of rules.
    min_leaf_rows : int, default=5
        The minimum number of training rows in a leaf.
    n_bins : int, default=24
        The maximum number of bins of a numeric feature.
    binning : {"quantile", "equal_width"}, default="quantile"
        How to bin numeric features. The paper uses equal widths.
    start : {"tree", "random"}, default="tree"
        "tree" initializes each node as a soft copy of its split. The paper's is "random".
    set_shift : float, default=2.0
        Added to the initial logit of each set condition, with `start="tree"`. A set that starts
        too true can learn to be always true, which shortens its rule.
    d_embedding : int, default=8
        The size of the embeddings of bins, levels and thresholds.
    d_hidden : int, default=16
        The size of each operator's hidden layer.
    regularizer_weight : float, default=0.1
        The paper's λ, which scales all regularizers.
    regularizers : dict, default=None
        Changes to the regularizers' weights. A key is the name of one of the paper's, as in
        `{"ranking": 0}`, or a callable to add, which maps `Operators` to a scalar tensor.
    regularize_every : int, default=4
        Apply the regularizers at every n-th step, with n times their weight.
    dropout : float, default=0.0
        The dropout rate of the rule outputs.
    weight_decay : float, default=0.5
        AdamW's weight decay, on the rule weights only.
    learning_rate : float, default=0.01
        AdamW's initial learning rate, which decays to 0 along a cosine.
    batch_size : int, default=None
        None makes 32 batches an epoch, of 64 to 4,096 rows each.
    max_epochs : int, default=None
        None is 12 with `start="tree"` and 24 with `start="random"`.
    patience : int, default=5
        Stop after this many epochs without a lower validation loss.
    calibrate : bool, default=True
        Whether to shift and scale the scores to fit the validation rows.
    accelerator : {"cpu", "gpu", "auto"}, default="cpu"
        Where to train. "auto" is CUDA if it works, and otherwise the CPU.
    verbose : bool, default=False
        Whether to show a progress bar.
    random_state : int or RandomState, default=None
        Seeds the validation split, the tree and training.

    Attributes
    ----------
    rules_ : RuleSet
        The fitted model.
    history_ : list of dict
        Each epoch's losses, penalties and validation scores, before calibration. The losses are
        those of the standardized target.
    best_epoch_ : int or None
        The epoch that was kept, or None if the tree found no split.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had names that are all strings.

    Examples
    --------
    >>> import pandas as pd
    >>> from nsdt import GNSDTRegressor
    >>> X = pd.DataFrame({"plan": ["basic", "plus"] * 200})
    >>> years = pd.Series([1.0, 1.0, 2.0, 2.0] * 100)
    >>> claims = X["plan"].map({"basic": 1, "plus": 3}) * years
    >>> model = GNSDTRegressor(loss="poisson", random_state=0).fit(X, claims, exposure=years)
    >>> model.predict(X[:2]).round(1).tolist()  # claims a year
    [1.0, 3.0]
    """

    _generalized: ClassVar[bool] = True

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        max_leaves: int = 128,
        min_leaf_rows: int = 5,
        n_bins: int = 24,
        binning: str = "quantile",
        start: str = "tree",
        set_shift: float = 2.0,
        d_embedding: int = 8,
        d_hidden: int = 16,
        regularizer_weight: float = 0.1,
        regularizers: Mapping[str | Regularizer, float] | None = None,
        regularize_every: int = 4,
        dropout: float = 0.0,
        weight_decay: float = 0.5,
        learning_rate: float = 0.01,
        batch_size: int | None = None,
        max_epochs: int | None = None,
        patience: int = 5,
        calibrate: bool = True,
        accelerator: str = "cpu",
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.loss = loss
        self.max_leaves = max_leaves
        self.min_leaf_rows = min_leaf_rows
        self.n_bins = n_bins
        self.binning = binning
        self.start = start
        self.set_shift = set_shift
        self.d_embedding = d_embedding
        self.d_hidden = d_hidden
        self.regularizer_weight = regularizer_weight
        self.regularizers = regularizers
        self.regularize_every = regularize_every
        self.dropout = dropout
        self.weight_decay = weight_decay
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.patience = patience
        self.calibrate = calibrate
        self.accelerator = accelerator
        self.verbose = verbose
        self.random_state = random_state
