"""The scikit-learn face of the network."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from . import _fitting, _prediction, _targets
from ._base import BaseNetwork
from ._heads import Labels
from ._settings import Auto, ClassWeight, Init
from ._typing import Array


class BPClassifier(ClassifierMixin, BaseNetwork):  # type: ignore[misc]
    """A network trained by back-propagation with momentum.

    Here ``alpha`` is the learning rate, not ``MLPClassifier``'s penalty, which is
    ``l2``. Each batch's mean gradient ``g`` changes the weights by::

        dw = -alpha * (1 - mc) * g + mc * previous dw

    The defaults are for real tables in raw units. ``BPClassifier.textbook()`` is the
    classic method and nothing else.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default=(128, 80)
        The units in each hidden layer; ``()`` is the delta rule with none. A network
        may have up to 200 million weights.
    activation : {"relu", "sigmoid", "logistic", "tanh"}, default="relu"
        The hidden units' function. ``"logistic"`` is another name for ``"sigmoid"``.
    alpha : float, default=1.0
        The learning rate.
    mc : float in [0, 1), default=0.8
        The momentum factor. It smooths the steps and does not enlarge them.
    loss : {"log_loss", "squared_error"}, default="log_loss"
        ``"squared_error"`` is the classic loss, on sigmoid outputs.
    batch_size : int, "auto" or None, default="auto"
        Rows per update: 1 is online learning and ``None`` the full batch. ``"auto"``
        is 32 up to 8,192 rows, and doubles with the rows up to 256.
    schedule : {"constant", "adaptive"}, default="constant"
        ``"adaptive"`` multiplies the rate by 1.05 after an epoch that lowers the
        loss. It undoes one that raises it by over 4%, and multiplies the rate by 0.7.
    max_iter : int or "auto", default="auto"
        The number of epochs, unless a stop that you asked for fires first. ``"auto"``
        is 40, fewer if rows times weights exceed 5e9, but enough for 600 updates;
        with ``early_stopping`` it is five times that.
    sse_goal : float or None, default=None
        Stop once the sum of squared errors over the training rows is this low.
    l2 : float or "auto", default="auto"
        Adds ``l2 / (2 * n_samples)`` times the sum of the squared weights, without the
        biases, to the mean loss, whatever the batch size. With weights,
        ``n_samples`` is their sum, if that is larger. ``"auto"`` is
        ``3.4 * n_features**0.4 / min(n_classes, 10)``, at most 20 and ``n_samples / 10``, and
        less below 100 rows or for small unstandardised inputs.
    dropout : float in [0, 1), default=0.0
        The share of hidden units that are silenced at random for each training row.
    class_weight : dict, "balanced" or None, default=None
        A weight for each class, which multiplies ``sample_weight``. ``"balanced"``
        gives all classes the same total. Not for multilabel targets.
    early_stopping : bool, default=False
        Stop when the loss on validation rows no longer falls, and restore the weights
        of the epoch at which it was lowest.
    validation_fraction : float in (0, 1), default=0.1
        The share of each class that ``early_stopping`` holds out, unless ``fit`` is
        given ``X_val``. Each class keeps at least two rows for training.
    n_iter_no_change : int or None, default=None
        Stop after this many epochs without a gain of ``tol``; ``None`` is 10. Without
        ``early_stopping`` the training loss is watched, and only if this or ``tol``
        is set.
    tol : float or None, default=None
        The fall in loss that counts as a gain; ``None`` is 1e-4.
    standardize : bool, default=True
        Begin with a ``Standardizer`` fitted on the training rows. Use ``False`` after
        a ``Pipeline`` step that standardises: the other defaults take columns to
        have a standard deviation of about 1.
    squash : float or None, default=4.0
        Tame outliers: a standardised input ``z`` becomes
        ``z / sqrt(1 + (z / squash)**2)``, which stays within ``±squash``.
    max_grad_norm : float or None, default=0.7
        Shorten a batch's mean gradient to this norm.
    full_step_rows : int, default=32
        A batch with fewer rows takes a proportionally smaller step, so that one
        ``alpha`` suits online learning, short last batches and small chunks too. In
        ``fit`` the whole table always counts as a full batch.
    warmup_steps : int, default=10
        Raise the rate linearly to its full value over this many first updates.
    average_steps : int, default=500
        Predict with a running mean of the weights, over about the last quarter of
        the updates but at most this many. 0 predicts with the latest weights.
    init : {"fan_in", "uniform"} or (coefs, intercepts), default="fan_in"
        The start weights. ``"fan_in"`` draws hidden weights uniformly within
        ``±sqrt(3 / max(fan_in, fan_out / 16))`` and output weights within
        ``±sqrt(6 / fan_in)``, with small biases. ``"uniform"`` draws everything within ±1.
    n_init : int, default=1
        Train a new model from this many start weights and keep the one with the
        lowest loss: on the validation rows with ``early_stopping``, else in training.
    warm_start : bool, default=False
        Make ``fit`` go on from the fitted model, with its momentum, standardiser and
        random stream. ``init``, ``n_init`` and ``random_state`` act on the first call.
    dtype : {"float32", "float64"}, default="float32"
        The precision of training. Standardising and predicting are in float64.
    shuffle : bool, default=True
        Visit the rows in a new order each epoch.
    verbose : bool, default=False
        Show a progress bar with the loss.
    random_state : int, RandomState instance or None, default=None
        Decides the start weights, shuffling, dropout and validation rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, or the column numbers of a multilabel target.
    coefs_ : list of ndarray of shape (n_inputs, n_units)
        The weights of each layer.
    intercepts_ : list of ndarray of shape (n_units,)
        The biases of each layer.
    standardizer_ : Standardizer or None
        The model's first step.
    squash_ : float or None
        The ``squash`` that the model was fitted with.
    activation_ : {"relu", "sigmoid", "tanh"}
        The hidden units' function.
    out_activation_ : {"softmax", "sigmoid"}
        The output units' function. Sigmoid outputs for three or more rival classes
        are divided by their sum.
    multilabel_ : bool
        Whether the target was a matrix of labels.
    l2_ : float
        The ``l2`` of the last call, with ``"auto"`` settled.
    loss_curve_ : list of float
        Each epoch's mean loss per row, without the penalty, each batch's taken before
        its update. All curves go on across ``warm_start`` and ``partial_fit``.
    learning_rate_curve_ : list of float
        Each epoch's learning rate, before warm-up.
    validation_loss_curve_ : list of float or None
        The validation loss after each epoch; NaN for an epoch without one.
    best_iter_ : int or None
        The epoch that ``early_stopping`` restored, counting along the curves from 1.
    n_iter_ : int
        The epochs that the last call ran.
    stop_reason_ : {"max_iter", "sse_goal", "early_stopping", "no_improvement"}
        Why it stopped.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        The column names, if ``X`` had any.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sk_bpnet import BPClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> BPClassifier(mc=0.9, random_state=0).fit(X, y).predict(X[[0, 100, 170]])
    array([0, 1, 2])
    """

    _head_type = Labels
    classes_: Array

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (128, 80),
        *,
        activation: Literal["relu", "sigmoid", "logistic", "tanh"] = "relu",
        alpha: float = 1.0,
        mc: float = 0.8,
        momentum: Literal["damped", "classic", "nesterov"] = "damped",
        loss: Literal["log_loss", "squared_error"] = "log_loss",
        batch_size: int | Auto | None = "auto",
        schedule: Literal["constant", "adaptive"] = "constant",
        max_iter: int | Auto = "auto",
        sse_goal: float | None = None,
        l2: float | Auto = "auto",
        dropout: float = 0.0,
        class_weight: ClassWeight = None,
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
        self.class_weight = class_weight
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

    def partial_fit(
        self,
        X: object,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train for one epoch on a chunk of rows, and add them to the standardiser.

        The parameters that end a ``fit``, such as ``max_iter`` and ``tol``, do not apply.

        Parameters
        ----------
        X : {array-like, frame, sparse matrix} of shape (n_samples, n_features)
            The rows, in any units. One is enough.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            The labels, or a 0/1 matrix for a multilabel target.
        classes : array-like of shape (n_classes,), default=None
            Every label that the stream will hold. An unfitted model needs it, unless
            the target is multilabel.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights, on the same scale throughout the stream.

        Returns
        -------
        self : BPClassifier
            The fitted estimator.
        """
        call = self._call(streams=True)
        if classes is not None:
            classes = _targets.given_classes(classes, self.classes_ if call.earlier else None)
        elif not call.earlier and _targets.check_labels(y, "y").ndim == 1:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        examples = _fitting.Examples(X, y, sample_weight)
        return self._publish(_fitting.partial_fit(call, examples, classes))

    def predict(self, X: object) -> Array:
        """Return the likeliest class of each row.

        Parameters
        ----------
        X : {array-like, frame, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_labels)
            The labels, or a 0/1 matrix for a multilabel target.
        """
        return _prediction.predictions(*self._read(X))

    def predict_proba(self, X: object) -> Array:
        """Return the probability of each class.

        Parameters
        ----------
        X : {array-like, frame, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        proba : ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``. A row sums to 1 unless the target is multilabel.
        """
        return _prediction.probabilities(*self._read(X))

    def predict_log_proba(self, X: object) -> Array:
        """Return the logarithm of each class's probability.

        Parameters
        ----------
        X : {array-like, frame, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        log_proba : ndarray of shape (n_samples, n_classes)
            Always finite: it levels off near -700.
        """
        proba = self.predict_proba(X)
        return np.log(proba, out=proba)

    def decision_function(self, X: object) -> Array:
        """Return the output units' summed inputs, before the sigmoid or softmax.

        Parameters
        ----------
        X : {array-like, frame, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            For two classes one score, which favours ``classes_[1]`` from 0 up.
        """
        model, source = self._read(X)
        sums = _prediction.layer_values(model, source, len(model.network.coefs))
        return sums.ravel() if sums.shape[1] == 1 else sums

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
