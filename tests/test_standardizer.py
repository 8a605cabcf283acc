import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sk_bpnet import Standardizer


@given(st.integers(2, 50), st.integers(1, 50), st.sampled_from([0, 1e9]), st.booleans())
def test_any_chunks_give_the_sample_statistics(n_rows, chunk, shift, is_sparse):
    rng = np.random.default_rng(n_rows)
    X = rng.normal(size=(n_rows, 3)) * [1, 1, 1e60] + [shift, 0, 0]
    X[1::2, 1] = 0
    scaler = Standardizer(with_mean=False)
    for start in range(0, n_rows, chunk):
        rows = X[start : start + chunk]
        scaler.partial_fit(sparse.csc_array(rows) if is_sparse else rows)
    assert_allclose(scaler.mean_, X.mean(axis=0))
    assert_allclose(scaler.scale_, X.std(axis=0, ddof=1), rtol=1e-5)


def test_weights_are_counts_unless_they_sum_to_fewer_than_the_rows(iris):
    X, counts = iris[0], np.arange(150) % 4
    weighted = Standardizer().fit(X, sample_weight=counts)
    assert_allclose(weighted.scale_, X.repeat(counts, axis=0).std(axis=0, ddof=1))
    tiny = Standardizer().fit(X, sample_weight=np.full(150, 1 / 150))
    assert_allclose(tiny.scale_, X.std(axis=0, ddof=1))


@pytest.mark.parametrize("value", [0, 0.3, 1e9, 1e60])
def test_a_column_that_is_constant_up_to_rounding_stays_small(value):
    X = np.array([[value], [np.nextafter(value, np.inf)], [value]])
    assert np.abs(Standardizer().fit_transform(X)).max() < 0.2


def test_it_offers_no_callbacks_since_it_would_call_none():
    assert not hasattr(Standardizer(), "set_callbacks")


def test_a_single_row():
    assert_array_equal(Standardizer().fit_transform([[3.0, -2.0]]), [[0, 0]])


def test_frames_names_missing_values_and_the_way_back():
    frame = pd.DataFrame({"größe": [1.0, 2, 3, np.nan], "b": [0, 0, 0, 8]})
    scaler = Standardizer().set_output(transform="pandas")
    z = scaler.fit_transform(frame)
    assert list(z.columns) == list(scaler.get_feature_names_out()) == ["größe", "b"]
    assert_allclose(z["größe"], [-1, 0, 1, np.nan])
    assert_allclose(scaler.inverse_transform(z), frame)


def test_sparse_input_stays_sparse_and_cannot_be_centred(iris):
    X = sparse.csr_array(iris[0])
    z = Standardizer(with_mean=False).fit_transform(X)
    assert_allclose(z.toarray(), iris[0] / iris[0].std(axis=0, ddof=1))
    with pytest.raises(ValueError, match="with_mean=False"):
        Standardizer().fit(X)


def test_an_overflow_is_refused_and_leaves_the_statistics_whole():
    scaler = Standardizer().fit([[1.0], [3.0]])
    with pytest.raises(ValueError, match="column 0 of X is too large"):
        scaler.partial_fit([[1e200]])
    assert_allclose(scaler.partial_fit([[5.0]]).scale_, [2])


def test_float32_is_constant_up_to_its_own_rounding_and_is_centred_before_narrowing():
    k = np.arange(1, 151, dtype=np.float32)
    X = np.column_stack([np.float32(0.1) * k * np.float32(3) / k, k**0.5 + np.float32(1e6)])
    scaler = Standardizer().fit(X)
    assert np.ptp(X[:, 0]) > 0
    assert scaler.scale_[0] == 1
    assert scaler.transform(X).dtype == np.float32
    assert_allclose(scaler.transform(X).mean(axis=0), 0, atol=1e-6)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("copy", [None, True, False])
def test_transform_overwrites_its_input_only_if_asked(iris, container, copy):
    X, original = container(iris[0]), iris[0]
    expected = original / original.std(axis=0, ddof=1)
    z = Standardizer(with_mean=False).fit(X).transform(X, copy=copy)
    assert_allclose(sparse.csr_array(z).toarray(), expected)
    assert_allclose(sparse.csr_array(X).toarray(), expected if copy is False else original)
