"""The scikit-learn face of the network."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from ._base import BaseNetwork
from ._model import prediction
from ._model.heads import Labels
from ._parameters.docstrings import with_shared_docs
from ._parameters.settings import Auto, ClassWeight, Init
from ._training import fitting
from ._training.reading import Examples
from ._typing import Array
from ._validation.targets import check_labels, given_classes


@with_shared_docs
class BPClassifier(ClassifierMixin, BaseNetwork):  # type: ignore[misc]
    """A network trained by back-propagation with momentum.

    Here ``alpha`` is the learning rate, not ``MLPClassifier``'s penalty, which is
    ``l2``. Each batch's mean gradient ``g`` changes the weights by::

        dw = -alpha * (1 - mc) * g + mc * previous dw

    The defaults are for tables as they come, with raw units, text and missing values.
    ``BPClassifier.textbook()`` is the classic method and nothing else.

    Parameters
    ----------
    %(parameters)s
    alpha : float, default=1.0
        The learning rate.
    loss : {"log_loss", "squared_error"}, default="log_loss"
        ``"squared_error"`` is the classic loss, on sigmoid outputs.
    max_grad_norm : float or None, default=0.7
        Shorten a batch's mean gradient to this norm.
    class_weight : dict, "balanced" or None, default=None
        A weight for each class, which multiplies ``sample_weight``. ``"balanced"``
        gives all classes the same total. Not for multilabel targets.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, or the column numbers of a multilabel target.
    multilabel_ : bool
        Whether the target was a matrix of labels.
    out_activation_ : {"softmax", "sigmoid"}
        The output units' function. Sigmoid outputs for three or more rival classes
        are divided by their sum.
    %(attributes)s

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
        hidden_layer_sizes: int | Sequence[int] | Auto = "auto",
        *,
        n_networks: int | Auto = "auto",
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
        self._keep_parameters(locals())

    def partial_fit(
        self,
        X: object,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train for one epoch on a chunk of rows.

        The parameters that end a ``fit``, such as ``max_iter`` and ``tol``, do not apply. The
        first chunk fixes the columns' kinds and calendars; later ones may add levels.

        Parameters
        ----------
        X : {array-like, frame, sparse matrix} of shape (n_samples, n_features)
            The rows, in any units. Later chunks may have a single row.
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
            classes = given_classes(classes, self.classes_ if call.earlier else None)
        elif not call.earlier and check_labels(y, "y").ndim == 1:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        examples = Examples(X, y, sample_weight)
        return self._publish(fitting.partial_fit(call, examples, classes))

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
        return prediction.predictions(*self._read(X))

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
        return prediction.probabilities(*self._read(X))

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
        """Return the output units' summed inputs, computed in float64.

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
        sums = prediction.layer_values(model, source, len(model.network.coefs))
        return sums.ravel() if sums.shape[1] == 1 else sums

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
