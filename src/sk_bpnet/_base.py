"""What the classifier and the regressor share. This is the only writer of fitted state."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ._attributes import fitted_attributes, with_fitted_attributes
from ._encoding import Source
from ._model import prediction
from ._model.contributions import contributions
from ._model.heads import Head
from ._model.model import Model
from ._parameters.settings import check_can_begin_stream, check_settings, is_int
from ._parameters.textbook import TEXTBOOK
from ._persistence.state import dump_estimator, load_estimator
from ._training import fitting
from ._training.checkpoint import Checkpoint
from ._training.reading import Call, Examples
from ._typing import Array
from ._validation.table import open_table


class BaseNetwork(BaseEstimator):  # type: ignore[misc]
    """A network trained by back-propagation with momentum."""

    # Groups that are routed to a splitter suit the model too, so they need no request.
    __metadata_request__fit: ClassVar = {"groups": True}

    _head_type: ClassVar[type[Head]]
    _checkpoint: Checkpoint
    coefs_: list[Array]
    intercepts_: list[Array]

    @classmethod
    def textbook(cls, **overrides: object) -> Self:
        """Return the classic method, with no penalty, squashing, clipping, warm-up or averaging.

        That is one z-score per column, three sigmoid hidden units, squared error, the full
        batch, ``alpha=0.3``, ``mc=0.8``, 2000 epochs, ``sse_goal=0.01``, start weights within
        ±1, and float64.

        Parameters
        ----------
        **overrides : dict
            Parameters to set differently.

        Returns
        -------
        model : estimator
            An unfitted estimator.
        """
        return cls(**TEXTBOOK | overrides)

    def fit(
        self,
        X: object,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        X_val: object = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Train the network. A failure or Ctrl-C leaves the estimator as it was.

        Parameters
        ----------
        X : {array-like, frame, sparse matrix} of shape (n_samples, n_features)
            The rows, in any units.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            For a classifier the labels, or a 0/1 matrix for a multilabel target. For a
            regressor the real values.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights on any scale. Zero drops a row.
        groups : array-like of shape (n_samples,), default=None
            A label for each row's customer, patient or site. Rows with the same label are held
            out together, and count as less evidence the more their targets agree.
        X_val : {array-like, frame, sparse matrix} of shape (n_val, n_features), default=None
            Rows for ``early_stopping`` to watch, in place of a share of ``X``.
        y_val : array-like of shape (n_val,) or (n_val, n_outputs), default=None
            Their targets.
        sample_weight_val : array-like of shape (n_val,), default=None
            Their weights.

        Returns
        -------
        self : estimator
            The fitted estimator.

        Raises
        ------
        ValueError
            For a bad parameter or bad data, or if training diverges.

        Warns
        -----
        ConvergenceWarning
            If training blew up yet stayed finite, learned nothing, or a layer's units died.
        """
        examples = Examples(X, y, sample_weight, groups)
        validation = Examples(X_val, y_val, sample_weight_val)
        return self._publish(fitting.fit(self._call(streams=False), examples, validation))

    @property
    def input_names_(self) -> Array:
        """The name of each input unit, in the order of the rows of ``coefs_[0]``."""
        return np.array(self._current_model().encoder.input_names, object)

    def contributions(self, X: object) -> Array:
        """Return each column's share of each row's result, and last the baseline.

        They add up to a classifier's ``decision_function`` and to a regressor's ``predict``, or
        under the Poisson loss to its logarithm, as far as the model's ``dtype`` has digits. The
        baseline is the result when all of the network's inputs are zero. Those are centred, so
        it stands for an average row.

        Parameters
        ----------
        X : {array-like, frame, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        shares : ndarray of shape (n_samples, n_features + 1) or \
(n_samples, n_features + 1, n_outputs)
            ``shares.sum(axis=1)`` has the result's shape. It is dense even if ``X`` is sparse.

        Notes
        -----
        The shares are integrated gradients with each hidden unit's slope averaged by itself,
        which is DeepLIFT's rescale rule. A column's bins, flags and calendar count as that column,
        and two columns halve the share of their pair.
        """
        return contributions(*self._read(X))

    def network_inputs(self, X: object) -> Array:
        """Return what the first layer sees, computed in float64.

        Parameters
        ----------
        X : {array-like, frame, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        inputs : ndarray of shape (n_samples, n_inputs)
            A column for each of ``input_names_``. It is dense even if ``X`` is sparse.
        """
        return prediction.network_inputs(*self._read(X))

    def hidden_activations(self, X: object, layer: int = -1) -> Array:
        """Return the outputs of a hidden layer's units, computed in float64.

        Parameters
        ----------
        X : {array-like, frame, sparse matrix} of shape (n_samples, n_features)
            The rows.
        layer : int, default=-1
            An index into the hidden layers: 0 is the first and -1 the last.

        Returns
        -------
        activations : ndarray of shape (n_samples, n_units)
            The outputs.
        """
        model, source = self._read(X)
        n_hidden = len(model.network.coefs) - 1
        if not (is_int(layer) and -n_hidden <= layer < n_hidden):
            raise ValueError(
                f"layer must be an index into the model's {n_hidden} hidden layers; got {layer!r}."
            )
        return prediction.layer_values(model, source, 1 + int(layer) % n_hidden)

    def _keep_parameters(self, arguments: dict[str, object]) -> None:
        """Store the arguments of ``__init__``, unchanged and under their own names."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def _call(self, *, streams: bool) -> Call:
        settings = check_settings(vars(self), self._head_type.losses)
        earlier = None
        if (streams or settings.warm_start) and self.__sklearn_is_fitted__():
            earlier = self._checkpoint._replace(model=self._current_model())
        elif (streams or settings.warm_start) and hasattr(self, "coefs_"):
            raise ValueError(
                "coefs_ was set on a model that has never been fitted, so there is nothing to go "
                "on from. To start from given weights, pass init=(coefs, intercepts)."
            )
        elif streams:
            check_can_begin_stream(settings)
        return Call(type(self).__name__, settings, self._head_type, earlier)

    def _publish(self, checkpoint: Checkpoint) -> Self:
        fitted = fitted_attributes(checkpoint) | {"_checkpoint": checkpoint}
        kept = {name: value for name, value in vars(self).items() if name != "feature_names_in_"}
        self.__dict__ = kept | fitted  # in one step, which Ctrl-C cannot split
        return self

    def _current_model(self) -> Model:
        """Return the fitted model, with any weights that the user has set since."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        model = self._checkpoint.model
        network = model.network.showing(self.coefs_, self.intercepts_)
        return model if network is model.network else model._replace(network=network)

    def _read(self, X: object) -> tuple[Model, Source]:
        model = self._current_model()
        table, header, _ = open_table(X)
        model.encoder.header.check(header, type(self).__name__)
        source = model.encoder.read(table)
        if lost := model.encoder.lost_columns(source):
            warnings.warn(
                f"Nearly every row has a missing value or an unseen level in {lost}, which "
                "training had filled, so these predictions make no use of it. Check how the "
                "table was read or joined.",
                stacklevel=3,
            )
        return model, source

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_checkpoint")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.encoding == "auto" and isinstance(self.init, str)
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return dump_estimator(self.__dict__)

    def __setstate__(self, stored: dict[str, Any]) -> None:
        attributes = load_estimator(stored)
        if "_checkpoint" in attributes:
            attributes = with_fitted_attributes(attributes)
        self.__dict__.update(attributes)
