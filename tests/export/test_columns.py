"""A graph reads dates, text and codes as the model does."""

import numpy as np
import onnx
import pandas as pd
import pytest
from helpers import small_regressor
from numpy.testing import assert_allclose
from onnxruntime import InferenceSession

from sk_bpnet.export import to_onnx

UTC = pd.date_range("2019-11-01", "2021-03-01", periods=400, tz="UTC").floor("s")
EPOCH = pd.Timestamp(0, tz="UTC")


def fitted(cells, **params):
    X = pd.DataFrame({"a": cells})
    y = np.random.default_rng(0).normal(size=len(X))
    return small_regressor(**params).fit(X, y), X


def assert_serves(model, sample, sent, meant=None):
    """Compare the graph on cells that were not in its sample with the model on what they mean."""
    graph = to_onnx(model, sample)
    onnx.checker.check_model(graph, full_check=True)
    session = InferenceSession(graph.SerializeToString())
    cells = np.array(sent, object) if isinstance(sent, list) else np.asarray(sent)
    [served] = session.run(None, {session.get_inputs()[0].name: cells[:, None]})
    expected = model.predict(pd.DataFrame({"a": sent if meant is None else meant}))
    assert_allclose(served[:, 0], expected, atol=1e-4)


@pytest.mark.parametrize("zone", [None, "UTC", "Europe/Paris", "Australia/Lord_Howe", "+05:30"])
def test_a_calendar_follows_its_zone_into_later_years(zone):
    model, X = fitted(UTC.tz_convert(zone))
    later = pd.date_range("2031-03-29", "2031-10-28", freq="30min", tz="UTC").insert(0, pd.NaT)
    assert_serves(model, X, (later - EPOCH).total_seconds(), later.tz_convert(zone))


@pytest.mark.parametrize(
    ("zone", "sent"),
    [
        (None, ["2020-02-29", "2020-03", " 2021-01-31 23:59", "2020-12-01T07:08:09.250", "", None]),
        (None, ["1900-03-01", "2100-02-28 05:00", "2020-06-01T10:00Z", "2020-06-01 10:00:00 UTC"]),
        (
            "America/Lima",
            ["2020-06-01T10:00+0530", "2020-06-01 10:00 -03:30", "2020-06-01T10:00-04"],
        ),
        ("Europe/Paris", ["2021-06-01 09:00:00+02:00", "2021-12-01 09:00:00+01:00"]),
    ],
)
def test_iso_text_is_parsed(zone, sent):
    model, X = fitted(UTC.tz_convert(zone).astype(str))
    assert_serves(model, X, sent)


def test_seconds_cannot_stand_for_times_that_had_only_offsets():
    model, X = fitted(UTC.tz_convert("Europe/Paris").astype(str))
    with pytest.raises(ValueError, match=r"'a' had UTC offsets.*ISO text"):
        to_onnx(model, X.assign(a=UTC.tz_convert("Europe/Paris")))


def test_numbers_may_be_text():
    model, X = fitted([" ", *(f"{k / 7:.2f}" for k in range(99))])
    assert_serves(model, X, ["1.5", " 12 ", "-3e0", "", " ", None])


def test_the_usual_spellings_and_every_missing_text():
    model, X = fitted(["Zürich", "Lyon", "m", "M", "2", None] * 20 + ["lYoN", "once"])
    sent = ["Zu\u0308rich", " zürich", "LYON ", "lYoN", "m", "M", "m ", "2.0", "once", "new", " "]
    assert_serves(model, X[:5], [*sent, None, np.nan, pd.NA])


def test_a_level_named_none_stays_a_level():
    model, X = fitted(["None", "Stone", None] * 20)
    assert_serves(model, X, ["None", "Stone", ""])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_thousands_of_numeric_levels(dtype):
    levels = np.arange(3000) * 1.1
    model, X = fitted(np.tile(levels, 2), categorical_features=[0])
    assert_serves(model, X.astype(dtype), np.append(levels[::7], [-5, 1e5, np.nan]).astype(dtype))


@pytest.mark.parametrize(("dtype", "first"), [("Int64", 2**60), ("UInt64", 2**63 + 5)])
def test_neighbouring_64_bit_codes(dtype, first):
    codes = [first + k % 4 for k in range(80)]
    model, X = fitted(np.array(codes, dtype.lower()), categorical_features=[0])
    assert_serves(model, X, np.array([first + k for k in range(6)], dtype.lower()))
    nullable = pd.DataFrame({"a": pd.array([*codes, None], dtype)})
    assert_serves(model, nullable, [str(first + 1), str(first + 2), ""])


@pytest.mark.parametrize("edges", [[0, 18, 40, 90], [-0.5, 17.5, 40, np.inf]])
def test_an_interval_is_one_level_with_whole_or_float_bounds(edges):
    model, X = fitted(pd.cut(np.arange(1, 90).repeat(3), edges))
    with_missing = pd.cut([5, 30, 80, np.nan], edges)  # whose bounds pandas prints as floats
    assert_serves(model, X, [str(cell) for cell in with_missing], with_missing)
