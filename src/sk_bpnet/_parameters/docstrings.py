"""The part of the reference that the classifier and the regressor share."""

import inspect
import textwrap

_PARAMETERS = """\
    hidden_layer_sizes : int, sequence of int or "auto", default="auto"
        The units in each hidden layer; ``()`` is the delta rule with none. ``"auto"`` is two
        layers whose width follows the table, or the sizes of the start weights in ``init``. A
        model may have up to 200 million weights.
    n_networks : int or "auto", default="auto"
        Train so many networks of those sizes side by side, and average their output sums.
        ``"auto"`` is a committee of up to four under automatic sizes, and otherwise one.
    activation : {"relu", "sigmoid", "logistic", "tanh"}, default="relu"
        The hidden units' function. ``"logistic"`` is another name for ``"sigmoid"``.
    mc : float in [0, 1), default=0.8
        The momentum factor.
    momentum : {"damped", "classic", "nesterov"}, default="damped"
        The rule. ``"damped"`` smooths the steps and does not enlarge them. The other two are
        those of scikit-learn's MLP, and enlarge a steady step by ``1 / (1 - mc)``.
    batch_size : int, "auto" or None, default="auto"
        Rows per update: 1 is online learning and ``None`` the full batch. ``"auto"``
        is 32 up to 8,192 rows, and doubles with the rows up to 256; sooner for sparse rows.
    schedule : {"constant", "adaptive"}, default="constant"
        ``"adaptive"`` multiplies the rate by 1.05 after an epoch that lowers the
        loss. It undoes one that raises it by over 4%, and multiplies the rate by 0.7.
    max_iter : int or "auto", default="auto"
        The number of epochs, unless a stop that you asked for fires first. ``"auto"``
        is 10 to 50, for as long as the held-out loss falls; more for a small table and fewer for
        a huge one. It is 45 with a number for ``l2``, and five times that with ``early_stopping``.
    sse_goal : float or None, default=None
        Stop once the sum of squared errors over the training rows is this low, in the
        units of ``y``.
    l2 : float or "auto", default="auto"
        Adds ``l2 / (2 * n_samples)`` times the sum of the squared weights, without the
        biases, to the mean loss, whatever the batch size. With weights,
        ``n_samples`` is their sum, if that is larger. ``"auto"`` finds the strength during
        ``fit``, on a fifth of the rows that each network holds out for about half of the automatic
        epochs (unless ``early_stopping`` has its own), and penalises idle inputs more.
    dropout : float in [0, 1), default=0.0
        The share of hidden units that are silenced at random for each training row.
    early_stopping : bool, default=False
        Stop when the loss on validation rows no longer falls, and restore the weights
        of the epoch at which it was lowest.
    validation_fraction : float in (0, 1), default=0.1
        The share of the rows, or of each class, that ``early_stopping`` holds out, unless
        ``fit`` is given ``X_val``. Each class keeps at least two rows for training.
    n_iter_no_change : int, numpy.inf or None, default=None
        Stop once more than this many epochs in a row bring no gain of ``tol``; ``None`` is
        10. Without ``early_stopping`` the training loss is watched, and only if this or
        ``tol`` is set, and not while ``l2="auto"`` holds rows back.
    tol : float or None, default=None
        How far below its lowest value the loss must fall to count as a gain; ``None`` is 1e-4.
    encoding : {"auto", "plain"}, default="auto"
        ``"auto"`` takes numbers, missing values, text, booleans and dates, tames wild and skewed
        numbers, and may give a column several inputs. ``"plain"`` takes only numbers, and
        gives each column one z-score. Start weights given in ``init`` imply ``"plain"``.
    categorical_features : array-like of str, int or bool, "from_dtype" or None, \
default="from_dtype"
        Names, positions or a mask of columns to treat as categories. Text and categorical
        columns are categories in any case.
    standardize : bool, default=True
        Bring each column to a standard deviation of 1. With ``False``, ``"plain"`` leaves
        the columns as they are, and ``"auto"`` does not widen narrow dense ones. The
        other defaults take columns to be of about that size.
    squash : float or None, default=4.0
        Tame outliers: a standardised input ``z`` becomes
        ``z / sqrt(1 + (z / squash)**2)``, which stays within ``±squash``.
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
        ``±sqrt(3 / max(fan_in, fan_out / 16))``, four times that for sigmoid units, and output
        weights within ``±sqrt(6 / fan_in)``, with small biases. ``"uniform"`` draws everything
        within ±1.
    n_init : int, default=1
        Train a new model from this many start weights and keep the one with the
        lowest loss: on the validation rows with ``early_stopping``, else in training.
    warm_start : bool, default=False
        Make ``fit`` go on from the fitted model, with its momentum, encoding and
        random stream. ``init``, ``n_init`` and ``random_state`` act on the first call.
    dtype : {"float32", "float64"}, default="float32"
        The precision of training, ``predict`` and ``predict_proba``. Columns are centred in
        float64.
    shuffle : bool, default=True
        Visit the rows in a new order each epoch.
    verbose : bool, default=False
        Show a progress bar with the losses, and the reason for an early stop.
    random_state : int, RandomState instance or None, default=None
        Decides the start weights, shuffling, dropout and validation rows."""

_ATTRIBUTES = """\
    coefs_ : list of ndarray of shape (n_inputs, n_units)
        The weights of each layer. A committee is one network here, with its members side by side.
    intercepts_ : list of ndarray of shape (n_units,)
        The biases of each layer.
    n_networks_ : int
        The number of members.
    input_names_ : ndarray of shape (n_inputs,)
        What each row of ``coefs_[0]`` stands for.
    standardizer_ : Standardizer or None
        The model's first step under ``encoding="plain"``.
    squash_ : float or None
        The ``squash`` that the model was fitted with.
    activation_ : {"relu", "sigmoid", "tanh"}
        The hidden units' function.
    l2_ : float
        The ``l2`` at the end of the last call, with ``"auto"`` settled.
    loss_curve_ : list of float
        Each epoch's mean loss per row, without the penalty, each batch's taken before
        its update, and averaged over the members. All curves go on across ``warm_start`` and
        ``partial_fit``.
    learning_rate_curve_ : list of float
        Each epoch's learning rate, before warm-up.
    validation_loss_curve_ : list of float or None
        The validation loss after each epoch; NaN for an epoch without one.
    holdout_loss_curve_ : list of float or None
        Under ``l2="auto"``, the members' loss on their held-out rows after each stage; NaN for
        the other epochs.
    best_iter_ : int or None
        The epoch that ``early_stopping`` restored, counting along the curves from 1.
    n_iter_ : int
        The epochs that the last call ran.
    stop_reason_ : {"max_iter", "sse_goal", "early_stopping", "no_improvement"}
        Why it stopped.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        The column names, if ``X`` had any."""


def with_shared_docs[Class: type](estimator: Class) -> Class:
    """Fill in the two places in a class's docstring."""
    text = inspect.cleandoc(estimator.__doc__ or "")
    shared = {
        "parameters": textwrap.dedent(_PARAMETERS),
        "attributes": textwrap.dedent(_ATTRIBUTES),
    }
    estimator.__doc__ = text % shared
    return estimator
