"""The network for real-valued targets."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import RegressorMixin
from sklearn.metrics import d2_pinball_score
from sklearn.utils import Tags

from ._base import BaseNetwork
from ._model import prediction
from ._model.real_head import Real
from ._parameters.docstrings import with_shared_docs
from ._parameters.settings import Auto, Init
from ._training import fitting
from ._training.reading import Examples
from ._typing import Array


@with_shared_docs
class BPRegressor(RegressorMixin, BaseNetwork):  # type: ignore[misc]
    """A network for real values, trained by back-propagation with momentum.

    Here ``alpha`` is the learning rate, not ``MLPRegressor``'s penalty, which is ``l2``.
    Each target is standardised for training, and predicted in its own units.

    Under automatic layer sizes, what is linear is fitted first and goes on past the data.
    The defaults are for tables as they come, with raw units, text and missing values.
    ``BPRegressor.textbook()`` has sigmoid hidden units, linear outputs and nothing else.

    Parameters
    ----------
    %(parameters)s
    alpha : float, default=0.6
        The learning rate.
    loss : {"squared_error", "absolute_error", "poisson", "quantile"}, default="squared_error"
        ``"squared_error"`` predicts the mean, and so does ``"poisson"``, for counts and other
        targets that cannot be negative. ``"absolute_error"`` predicts the median, which wild
        targets hardly move, and ``"quantile"`` any quantile.
    quantile : float in (0, 1), sequence of such floats or None, default=None
        What ``loss="quantile"`` predicts; other losses ignore it. A sequence needs a single
        target, and gives a column of predictions for each quantile. They never cross.
    max_grad_norm : float or None, default=0.25
        Shorten a batch's mean gradient to this norm.

    Attributes
    ----------
    n_outputs_ : int
        The number of targets, or of quantiles if a sequence of them was given.
    target_center_ : ndarray of shape (n_outputs,)
        A prediction is ``target_center_ + target_scale_ * output``. This is the mean, the
        median for quantiles and ``"absolute_error"``, and 0 under ``"poisson"``.
    target_scale_ : ndarray of shape (n_outputs,)
        The sample standard deviation, a robust one for quantiles and ``"absolute_error"``, and
        ``mean + variance / mean`` under ``"poisson"``. It is 0 for a target that has no
        spread to learn.
    out_activation_ : {"identity", "exp"}
        The output units' function.
    %(attributes)s

    Examples
    --------
    >>> import numpy as np
    >>> from sk_bpnet import BPRegressor
    >>> x = np.linspace(0, 6, 200)[:, None]
    >>> BPRegressor(random_state=0).fit(x, 10 * np.sin(x[:, 0])).predict([[1.57], [4.71]]).round()
    array([ 10., -10.])
    """

    _head_type = Real

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] | Auto = "auto",
        *,
        n_networks: int | Auto = "auto",
        activation: Literal["relu", "sigmoid", "logistic", "tanh"] = "relu",
        alpha: float = 0.6,
        mc: float = 0.8,
        momentum: Literal["damped", "classic", "nesterov"] = "damped",
        loss: Literal["squared_error", "absolute_error", "poisson", "quantile"] = "squared_error",
        quantile: float | Sequence[float] | None = None,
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
        max_grad_norm: float | None = 0.25,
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
        self._keep_parameters(locals())

    @classmethod
    def textbook(cls, **overrides: object) -> Self:
        """Return the classic method, with no penalty, squashing, clipping, warm-up or averaging.

        That is one z-score per column, three sigmoid hidden units, linear outputs, squared
        error, the full batch, ``alpha=0.3``, ``mc=0.8``, 2000 epochs, start weights within ±1,
        and float64. There is no ``sse_goal``, since a fixed one would depend on the target's units.

        Parameters
        ----------
        **overrides : dict
            Parameters to set differently.

        Returns
        -------
        model : BPRegressor
            An unfitted estimator.
        """
        return super().textbook(**{"sse_goal": None} | overrides)

    def partial_fit(self, X: object, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train for one epoch on a chunk of rows.

        The parameters that end a ``fit``, such as ``max_iter`` and ``tol``, do not apply. The
        first chunk fixes the columns' kinds and calendars; later ones may add levels.

        Parameters
        ----------
        X : {array-like, frame, sparse matrix} of shape (n_samples, n_features)
            The rows, in any units. Later chunks may have a single row.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets, in any units.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights, on the same scale throughout the stream.

        Returns
        -------
        self : BPRegressor
            The fitted estimator.
        """
        examples = Examples(X, y, sample_weight)
        return self._publish(fitting.partial_fit(self._call(streams=True), examples, None))

    def predict(self, X: object) -> Array:
        """Return the predicted targets, in their own units.

        Parameters
        ----------
        X : {array-like, frame, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            In the shape of the training targets, or with a column for each of a sequence of
            quantiles, in its order.
        """
        return prediction.predictions(*self._read(X))

    def score(self, X: object, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R², or for a sequence of quantiles the mean of their D² pinball scores.

        Either is 1 for exact predictions, and 0 for the best constant ones.

        Parameters
        ----------
        X : {array-like, frame, sparse matrix} of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The true targets.
        sample_weight : array-like of shape (n_samples,), default=None
            The rows' weights.

        Returns
        -------
        score : float
            Higher is better.
        """
        head = self._current_model().head
        if not (isinstance(head, Real) and isinstance(head.quantile, tuple)):
            return float(super().score(X, y, sample_weight))
        scores = [
            d2_pinball_score(y, column, sample_weight=sample_weight, alpha=quantile)
            for quantile, column in zip(head.quantile, self.predict(X).T, strict=True)
        ]
        return float(np.mean(scores))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags
