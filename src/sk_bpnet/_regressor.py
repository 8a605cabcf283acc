"""The network for real-valued targets."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from . import _fitting, _prediction
from ._base import BaseNetwork
from ._heads import Real
from ._settings import Auto, Init
from ._typing import Array


class BPRegressor(RegressorMixin, BaseNetwork):  # type: ignore[misc]
    """DOC."""

    _head_type = Real

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (128, 80),
        *,
        activation: Literal["relu", "sigmoid", "logistic", "tanh"] = "relu",
        alpha: float = 0.4,
        mc: float = 0.8,
        momentum: Literal["damped", "classic", "nesterov"] = "damped",
        loss: Literal["squared_error", "absolute_error", "poisson"] = "squared_error",
        batch_size: int | Auto | None = "auto",
        schedule: Literal["constant", "adaptive"] = "constant",
        max_iter: int | Auto = "auto",
        sse_goal: float | None = None,
        l2: float | Auto = "auto",
        dropout: float = 0.0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: float | None = None,
        tol: float | None = None,
        encoding: Literal["auto", "plain"] = "auto",
        categorical_features: ArrayLike | None = "from_dtype",
        standardize: bool = True,
        squash: float | None = 4.0,
        max_grad_norm: float | None = 0.7,
        full_step_rows: int = 32,
        warmup_steps: int = 10,
        average_steps: int = 500,
        init: Init = "fan_in",
        n_init: int = 1,
        warm_start: bool = False,
        dtype: DTypeLike = "float32",
        shuffle: bool = True,
        verbose: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.alpha = alpha
        self.mc = mc
        self.momentum = momentum
        self.loss = loss
        self.batch_size = batch_size
        self.schedule = schedule
        self.max_iter = max_iter
        self.sse_goal = sse_goal
        self.l2 = l2
        self.dropout = dropout
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.encoding = encoding
        self.categorical_features = categorical_features
        self.standardize = standardize
        self.squash = squash
        self.max_grad_norm = max_grad_norm
        self.full_step_rows = full_step_rows
        self.warmup_steps = warmup_steps
        self.average_steps = average_steps
        self.init = init
        self.n_init = n_init
        self.warm_start = warm_start
        self.dtype = dtype
        self.shuffle = shuffle
        self.verbose = verbose
        self.random_state = random_state

    def partial_fit(self, X: object, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train for one epoch on a chunk of rows.

        The parameters that end a ``fit``, such as ``max_iter`` and ``tol``, do not apply.

        Parameters
        ----------
        X : {array-like, frame, sparse matrix} of shape (n_samples, n_features)
            The rows, in any units. One is enough.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets, in any units.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights, on the same scale throughout the stream.

        Returns
        -------
        self : BPRegressor
            The fitted estimator.
        """
        examples = _fitting.Examples(X, y, sample_weight)
        return self._publish(_fitting.partial_fit(self._call(streams=True), examples, None))

    def predict(self, X: object) -> Array:
        """Return the predicted targets, in their own units.

        Parameters
        ----------
        X : {array-like, frame, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            In the shape of the training targets.
        """
        return _prediction.predictions(*self._read(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags
