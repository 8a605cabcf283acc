import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import peak_bytes, small, small_regressor
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from sk_bpnet.plot import ContributionDisplay


def bars(display):
    names = [label.get_text() for label in display.ax_.get_yticklabels()]
    return dict(zip(names, display.bars_.datavalues, strict=True))


@pytest.fixture
def churn():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "plan": rng.choice([r"$\pro$", "basic"], 300),
            r"$\spend$": rng.normal(size=300),
            "visits": rng.integers(9, size=300),
            "joined": pd.Timestamp("2024-03-01") + pd.to_timedelta(np.arange(300), "D"),
        }
    )
    y = np.where((X["plan"] == "basic") + X[r"$\spend$"] > 0.5, r"$\leaves$", "stays")
    X.loc[0, ["plan", r"$\spend$", "visits"]] = r"$\pro$", np.nan, 3
    return small().fit(X, y), X


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_one_row_shows_its_cells_and_shares_largest_first(churn, form):
    model, X = churn
    display = ContributionDisplay.from_estimator(model, form(X[:1]))
    *shares, baseline = model.contributions(X[:1])[0]
    cells = r"plan = $\pro$", r"$\spend$ is missing", "visits = 3", "joined = 2024-03-01 00:00:00"
    assert bars(display) == dict(zip(cells, shares, strict=True))
    assert_allclose(abs(display.bars_.datavalues), np.sort(np.abs(shares))[::-1])
    shown = [float(part.split()[-1]) for part in display.ax_.get_title().split(", ")]
    assert_allclose(shown, [baseline, model.decision_function(X[:1])[0]], atol=0.01)
    assert display.ax_.get_xlabel() == 'share of the log-odds of "stays"'


def test_the_first_of_two_classes_turns_the_signs(churn):
    model, X = churn
    display = ContributionDisplay.from_estimator(model, X[:1], target=r"$\leaves$")
    assert_allclose([*display.shares, display.baseline], -model.contributions(X[:1])[0])
    assert "leaves" in display.ax_.get_xlabel()


def test_many_rows_show_mean_sizes(churn):
    model, X = churn
    expected = abs(model.contributions(X)).mean(axis=0)[:-1]
    shown = bars(ContributionDisplay.from_estimator(model, X))
    assert shown == pytest.approx(dict(zip(X, expected, strict=True)))


def test_several_classes_and_more_columns_than_bars(digits):
    X, model = digits[0], small().fit(*digits)
    shares, best = model.contributions(X), model.predict(X[5:6])[0]
    one = ContributionDisplay.from_estimator(model, X[5:6], max_features=5)
    assert list(bars(one))[4:] == ["60 other columns"]
    assert sum(bars(one).values()) == pytest.approx(shares[5, :-1, best].sum(), abs=1e-4)
    assert one.ax_.get_xlabel() == f"share of the score for {best}"
    sizes = abs(shares[:, :-1]).mean(axis=0)
    assert_allclose(ContributionDisplay.from_estimator(model, X).shares, sizes.mean(axis=1))
    assert_allclose(ContributionDisplay.from_estimator(model, X, target=7).shares, sizes[:, 7])


@pytest.mark.parametrize(
    ("params", "target", "label"),
    [
        ({}, None, "the prediction"),
        ({"loss": "poisson"}, None, "the logarithm of the prediction"),
        ({"loss": "quantile", "quantile": [0.1, 0.9]}, 0, "the prediction for quantile 0.1"),
    ],
)
@pytest.mark.parametrize("unit", [0, 1e-20, 1e9])
def test_a_regressor_says_what_is_shared(iris, params, target, label, unit):
    model = small_regressor(**params).fit(iris[0], 1e-20 + unit * iris[1])
    display = ContributionDisplay.from_estimator(model, iris[0][:1], target=target)
    assert display.ax_.get_xlabel() == f"share of {label}"
    assert "x0 = 5.1" in bars(display)


def test_a_pipeline_shows_the_columns_that_reach_the_network(iris):
    model = make_pipeline(PCA(2), make_pipeline(small())).fit(*iris)
    assert set(bars(ContributionDisplay.from_estimator(model, iris[0]))) == {"pca0", "pca1"}


def test_wide_sparse_rows_take_bounded_memory():
    X = sparse.random(6000, 20_000, 0.0005, "csr", random_state=np.random.default_rng(0))
    model = small(max_iter=1).fit(X[:200], np.arange(200) % 2)
    assert len(bars(ContributionDisplay.from_estimator(model, X[:1]))) == 12
    assert peak_bytes(lambda: ContributionDisplay.from_estimator(model, X)) < 6000 * 20_000 * 8 / 3


def test_refusals(iris):
    model = small().fit(*iris)
    for options, message in [
        ({"target": 3}, r"target must be one of \[0, 1, 2\]"),
        ({"feature_names": ["a"]}, "feature_names must have 4 names"),
        ({"max_features": 1}, "max_features must be an int >= 2"),
    ]:
        with pytest.raises(ValueError, match=message):
            ContributionDisplay.from_estimator(model, iris[0], **options)
    with pytest.raises(ValueError, match="Expected a BPClassifier"):
        ContributionDisplay.from_estimator(PCA().fit(iris[0]), iris[0])
