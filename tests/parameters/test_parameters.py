"""Each parameter is checked, and each acts wherever it applies."""

import numpy as np
import pytest
from helpers import assert_same_weights, flat, small, small_regressor, train_on_chunk
from sklearn.base import clone

from sk_bpnet import BPClassifier, BPRegressor

MAKERS = {"classifier": small, "regressor": small_regressor}
PARAMETERS = [(kind, name) for kind, make in MAKERS.items() for name in make().get_params()]


@pytest.mark.parametrize(("kind", "name"), PARAMETERS)
def test_a_bad_value_is_refused_by_name(iris, kind, name):
    endless = [] if name in ("tol", "n_iter_no_change") else [np.inf]
    for value in [-1, "nonsense", np.nan, -np.inf, [[1.5]], *endless]:
        with pytest.raises(ValueError, match=f"^{name} must be .+; got ") as raised:
            MAKERS[kind](**{name: value}).fit(*iris)
        assert repr(value) in str(raised.value)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"mc": 1}, r"mc must be a number in \[0, 1\); got 1"),
        ({"alpha": 0}, "alpha must be a number > 0"),
        ({"momentum": 0.9}, r"momentum must be .*\bmc\b"),
        ({"loss": "poisson"}, "loss must be"),
        ({"max_iter": True}, "max_iter must be"),
        ({"hidden_layer_sizes": (4, 0)}, "hidden_layer_sizes must be"),
        ({"dtype": np.float16}, "dtype must be"),
        (
            {"init": ([np.ones((4, 2))], [np.ones(2)]), "hidden_layer_sizes": 128},
            r"init must have coefs of shapes \[\(4, 128\)",
        ),
        ({"init": (1, 2)}, r"init must be \(coefs, intercepts\)"),
        ({"init": ([np.full((4, 3), np.nan)], [[0] * 3]), "hidden_layer_sizes": ()}, "finite"),
        ({"init": ([], []), "n_init": 2}, "n_init=2 .* init"),
        ({"init": ([], []), "n_networks": 2}, "n_networks=2 .* init"),
        ({"n_networks": 0}, "n_networks must be an int >= 1, or 'auto'"),
        ({"dropout": 0.5, "hidden_layer_sizes": ()}, "dropout .* hidden_layer_sizes"),
        ({"categorical_features": [0], "encoding": "plain"}, "categorical_features .* encoding"),
        ({"hidden_layer_sizes": (10**6, 10**6)}, "hidden_layer_sizes.* limit of 200,000,000"),
    ],
)
def test_refusals(iris, params, message):
    with pytest.raises(ValueError, match=message):
        BPClassifier(**params).fit(*iris)


def test_numpy_scalars_and_arrays_serve_as_parameters(iris):
    model = small(hidden_layer_sizes=np.array([16]), alpha=np.float32(0.5), max_iter=np.int32(10))
    model.set_params(shuffle=np.True_, random_state=np.int64(0), dtype=np.dtype("float32"))
    assert_same_weights(model.fit(*iris), small(alpha=0.5).fit(*iris))


def test_the_estimators_have_the_same_parameters_but_for_their_targets():
    apart = {*BPClassifier().get_params()} ^ {*BPRegressor().get_params()}
    assert apart == {"class_weight", "quantile"}


CHANGES = {
    "hidden_layer_sizes": 5,
    "n_networks": 2,
    "activation": "tanh",
    "alpha": 0.123,
    "mc": 0.5,
    "momentum": "nesterov",
    "loss": {"classifier": "squared_error", "regressor": "absolute_error"},
    "quantile": 0.7,
    "batch_size": 10,
    "schedule": "adaptive",
    "max_iter": 11,
    "sse_goal": 1000,
    "l2": 0,
    "dropout": 0.1,
    "class_weight": {0: 2},
    "early_stopping": True,
    "validation_fraction": 0.4,
    "n_iter_no_change": 1,
    "tol": 10,
    "encoding": "plain",
    "categorical_features": [3],
    "standardize": False,
    "squash": None,
    "max_grad_norm": 0.001,
    "full_step_rows": 100,
    "warmup_steps": 1000,
    "average_steps": 0,
    "init": "uniform",
    "n_init": 20,
    "warm_start": False,
    "dtype": np.float64,
    "shuffle": False,
    "random_state": 1,
}
# What a parameter needs beside it to have a say. No stop fires while l2="auto" holds rows back.
COMPANIONS = {
    "quantile": {"loss": "quantile", "quantile": 0.2},
    "validation_fraction": {"early_stopping": True},
    "n_iter_no_change": {"l2": 0.1, "tol": 10},
    "tol": {"l2": 0.1},
    "standardize": {"encoding": "plain"},
}
STRUCTURE = {
    "n_networks",
    "hidden_layer_sizes",
    "activation",
    "loss",
    "quantile",
    "encoding",
    "standardize",
    "squash",
    "dtype",
}
ONLY_AT_THE_START = {"init", "n_init", "random_state", "categorical_features"}
ONLY_IN_FIT = {"max_iter", "sse_goal", "tol", "n_iter_no_change", "warm_start"}
NEED_ALL_ROWS = {"early_stopping", "validation_fraction", "n_init"}
# For each series of calls, the parameters that are not meant to act on its last one.
IDLE = {
    ("fit",): {"warm_start"},
    ("fit", "fit"): ONLY_AT_THE_START,
    ("partial_fit",): ONLY_IN_FIT | NEED_ALL_ROWS,
    ("fit", "partial_fit"): ONLY_AT_THE_START | ONLY_IN_FIT | NEED_ALL_ROWS,
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("kind", "name", "calls"),
    [
        pytest.param(kind, name, calls, id=f"{kind}-{name}-{'+'.join(calls)}")
        for kind, name in PARAMETERS
        for calls, idle in IDLE.items()
        if name not in {*idle, "verbose"}
    ],
)
def test_no_parameter_is_ignored(iris, kind, name, calls):
    base = MAKERS[kind](max_iter=30, warm_start=True, **COMPANIONS.get(name, {}))
    if name == "schedule":  # a single epoch shows it only by being undone
        base.set_params(alpha=300, l2=0)
    change = {name: CHANGES[name][kind] if name == "loss" else CHANGES[name]}

    def weights_after(change):
        model = clone(base)
        if len(calls) == 2:
            model.set_params(alpha=0.3, max_iter=2).fit(*iris).set_params(**base.get_params())
        model.set_params(**change)
        return flat(model.fit(*iris) if calls[-1] == "fit" else train_on_chunk(model, *iris))

    if len(calls) == 2 and name in STRUCTURE:
        with pytest.raises(ValueError, match=f"^{name} changed from"):
            weights_after(change)
    else:
        kept = weights_after({})
        assert np.array_equal(kept, weights_after({}))
        assert not np.array_equal(kept, weights_after(change))
