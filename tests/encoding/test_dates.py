"""A column of dates gives its calendar, on its own clock."""

from datetime import datetime, timedelta, timezone
from io import StringIO
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import reopened, small_regressor
from numpy.testing import assert_allclose, assert_array_equal

from sk_bpnet import BPRegressor
from sk_bpnet._encoding.learning import learn_schema
from sk_bpnet._validation.frames import as_table
from sk_bpnet._validation.zones import offsets_in

pytestmark = pytest.mark.filterwarnings("error")
PARIS = pd.date_range("2020-01-01", "2021-06-01", periods=300, tz="Europe/Paris").floor("min")


def frame(cells):
    return pd.DataFrame({"t": cells})


def learn(X):
    return learn_schema(as_table(X), np.ones(len(X)), ())[0]


def read(schema, X):
    """Return each feature by the last part of its name."""
    blocks = schema.read(as_table(X))
    return {schema.features[b.columns[0]].name.split(", ")[-1]: b.values[:, 0] for b in blocks}


def as_csv(X):
    return pd.read_csv(StringIO(X.to_csv(index=False)))


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        (pd.date_range("2020-01-01", periods=40, freq="h"), []),
        (pd.date_range("2020-01-01", periods=100, freq="h"), ["hour"]),
        (pd.date_range("2020-01-01", periods=10), []),
        (pd.date_range("2020-01-01", periods=300), ["weekday"]),
        (pd.date_range("2020-01-01", periods=300).insert(0, pd.Timestamp("1900")), ["weekday"]),
        (pd.date_range("2020-01-01", periods=400, tz="Europe/Paris"), ["weekday", "season"]),
        (pd.date_range("2020-01-01", periods=100, freq="W"), ["season"]),
        (pd.date_range("2020-01-01", periods=30, freq="MS"), ["season"]),
        (pd.date_range("2000-01-01", periods=30, freq="YS"), []),
        (PARIS, ["hour", "weekday", "season"]),
    ],
)
def test_a_calendar_goes_as_far_as_the_span_supports(dates, expected):
    X = pd.DataFrame({"x": 1.0, "t": dates, "z": 2.0})
    derived = learn(X).features[3:]
    assert list(dict.fromkeys(feature.name.split()[1] for feature in derived)) == expected
    assert all(f.sources == (1,) and f.name.startswith("t, ") for f in derived)


FORMS = {
    "pandas": lambda X: X,
    "pandas on Arrow": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "dateutil": lambda X: frame(X["t"].dt.tz_convert("dateutil/Europe/Paris")),
    "polars": pl.from_pandas,
    "Arrow": pa.Table.from_pandas,
    "objects": lambda X: X.to_numpy(object),
    "lists": lambda X: [[moment.to_pydatetime()] for moment in X["t"]],
    "CSV": as_csv,
    "polars text": lambda X: pl.read_csv(StringIO(X.to_csv(index=False))),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_the_calendar_follows_the_local_clock_in_any_container(form):
    hours = PARIS.hour + PARIS.minute / 60
    for schema, X in [(learn(form(frame(PARIS))), frame(PARIS)), (learn(frame(PARIS)), None)]:
        values = read(schema, form(frame(PARIS)) if X is None else X)
        assert_allclose(values["hour"], hours)
        assert_allclose(values["hour (cosine)"], np.cos(2 * np.pi * hours / 24), atol=1e-6)
        assert_array_equal(values["weekday"], PARIS.day_of_week)
        season = np.sin(2 * np.pi * PARIS.day_of_year / 365.25)
        assert_allclose(values["season (sine)"], season, atol=0.03)


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/Sao_Paulo", "Africa/Casablanca"])
def test_offsets_are_those_of_the_zone_to_the_second(zone):
    seconds = np.add.outer(np.arange(1.5e9 - 2400, 1.58e9, 3600), [-1, 0]).ravel()
    expected = [datetime.fromtimestamp(s, ZoneInfo(zone)).utcoffset() for s in seconds]
    assert_array_equal(offsets_in(zone, seconds), [span.total_seconds() for span in expected])


@pytest.mark.parametrize("zone", ["Europe/Paris", timezone(timedelta(hours=1))])
@pytest.mark.parametrize("other", ["UTC", "Asia/Tokyo"])
def test_another_zone_is_converted_to_that_of_training(zone, other):
    model = reopened(small_regressor().fit(frame(PARIS.tz_convert(zone)), PARIS.hour))
    expected = model.predict(frame(PARIS.tz_convert(zone)))
    for X in (frame(PARIS.tz_convert(other)), as_csv(frame(PARIS.tz_convert(other)))):
        assert_array_equal(model.predict(X), expected)


def test_text_from_winter_alone_takes_summer_time():
    schema = learn(as_csv(frame(PARIS[:40])))
    nine = frame(["2020-07-01 09:00+02:00", "2020-12-01 09:00+01:00"])
    assert_array_equal(read(schema, nine)["hour"], [9, 9])


def test_rows_from_many_places_keep_their_own_clocks():
    cells = [f"2020-01-{k % 20 + 1:02} {k % 24:02}:00{k % 9 - 4:+03}:00" for k in range(100)]
    assert_array_equal(read(learn(frame(cells)), frame(["2021-01-01 09:00+09:00"]))["hour"], [9])


@pytest.mark.parametrize(
    ("before", "now"),
    [
        (PARIS, PARIS.tz_localize(None)),
        (PARIS.tz_localize(None), PARIS),
        (PARIS.astype(str), PARIS.tz_localize(None)),
        (PARIS.astype(str), PARIS.tz_convert("UTC")),
    ],
)
def test_a_local_time_that_cannot_be_told_is_refused(before, now):
    schema = learn(frame(before))
    with pytest.raises(ValueError, match="Column 't' held"):
        read(schema, frame(now))
    assert np.isnan(list(read(schema, frame([pd.NaT])).values())).all()


def test_naive_dates_meet_utc():
    utc, naive = frame(PARIS.tz_convert("UTC")), frame(PARIS.tz_convert(None))
    assert_array_equal(read(learn(utc), naive)["hour"], read(learn(naive), utc)["hour"])


def test_training_may_not_mix_naive_and_zoned():
    with pytest.raises(ValueError, match="'t' mixes dates with and without"):
        learn(frame([*PARIS.astype(str), "2020-05-05 10:00"]))


def test_inputs_have_readable_names_and_one_flag_for_missing():
    model = small_regressor().fit(frame(PARIS.insert(0, pd.NaT)), np.arange(301))
    names = model.input_names_.tolist()
    assert {"t, hour", "t, season (cosine)", "t, weekday = Sunday"} <= set(names)
    assert [name for name in names if "missing" in name] == ["t is missing"]


def test_office_hours_learned_in_winter_hold_in_summer():
    when = pd.date_range("2022-11-01", "2023-05-01", freq="97min", tz="America/New_York")
    y, is_past = 1.0 * ((when.hour >= 9) & (when.day_of_week < 5)), when < "2023-03-01"
    model = BPRegressor(random_state=0).fit(frame(when[is_past]), y[is_past])
    assert model.score(frame(when[~is_past]), y[~is_past]) > 0.9


def test_rows_of_one_month_are_no_copies_for_sharing_its_season():
    rng = np.random.default_rng(0)
    months, k = pd.period_range("2021-01", periods=24, freq="M"), rng.integers(24, size=1500)
    X, y = pd.DataFrame({"month": months.astype(str)[k]}), rng.normal(size=24)[k]
    assert BPRegressor(random_state=0).fit(X, y).score(X, y) > 0.95
