"""Text is read if it can mean only one thing, and refused by name if it could mean several."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from sk_bpnet._encoding.learning import learn_schema
from sk_bpnet._validation.cells import Kind
from sk_bpnet._validation.frames import as_table

pytestmark = pytest.mark.filterwarnings("error")
DAYS = pd.date_range("2021-01-01 08:30", periods=100, freq="1447min")


def learn(cells, named=()):
    return learn_schema(as_table(pl.DataFrame({"a": list(cells)})), np.ones(len(cells)), named)


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1.5", " ", "-2e3", " 7 ", None], Kind.NUMBER, [1.5, nan, -2000, 7, nan]),
        (["1", "2", ""], Kind.NUMBER, [1, 2, nan]),
        (["1.5", "1.50", "2.05", ""], Kind.NUMBER, [1.5, 1.5, 2.05, nan]),
        *[
            ([*map(str, numbers), ""], Kind.NUMBER, [*numbers, nan])
            for numbers in ([*range(1990, 2020)] * 3, [*range(30000, 45000, 500)] * 3)
        ],
        ([f"{k}.5" for k in range(20)], Kind.NUMBER, np.arange(20) + 0.5),
        (["1970-01-02", " ", "1970-02"], Kind.DATE, [86400, nan, 31 * 86400]),
        (["1970-01-01T00:01:01.5Z", "1970-01-01 02:00 +0100"], Kind.DATE, [61.5, 3600]),
    ],
)
def test_what_can_mean_only_one_thing_is_read(cells, kind, values):
    schema, blocks = learn(cells)
    assert schema.columns[0].kind is kind
    assert_array_equal(blocks[0].values[:, 0], values)
    for cell, value in zip(cells, values, strict=True):
        assert_array_equal(schema.read(as_table([[cell]]))[0].values, [[value]])


@pytest.mark.parametrize(
    ("cells", "cell"),
    [(["1.5", " "], "1,5"), (["2021-01-01"], "03/04/2021"), (["2021-01-01"], "2021-02-30")],
)
def test_a_later_cell_that_cannot_be_read_is_shown(cells, cell):
    with pytest.raises(ValueError, match=f"Column 'a' .*'{cell}'"):
        learn(cells)[0].read(as_table([[cell]]))


FORMATS = ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%Y/%m/%d", "%b %d, %Y", "%d %B %Y"]
FORMATS += ["%d-%b-%y", "%a, %d %b %Y %H:%M:%S GMT", "%m/%d/%Y %I:%M %p", "%Y-W%W", "%c"]
FORMATS += ["%Y-%m-%d %H", "%Y_%m_%d", "%d. %m. %Y", "%H:%M %d/%m/%Y"]
FORMATS += ["%d/%m", "%m/%d", "%m-%d", "%d.%m.", "%d %b", "%b %d", "%d/%m %H:%M", "%a %d/%m"]
FORMATS += ["%d%m%Y", "%d%m%y", "%Y%m%d_%H%M%S", "%Y%m%d %H:%M", "%d.%m.%Y - %H.%M", "%Y-W%W-%u"]
FORMATS += ["%m/%d/%Y %I%p", "%Y:%m:%d %H:%M:%S", "%Y-%m-%d (%a)", "%d %m %Y", "'%Y-%m-%d'"]
DATES = [f"{day.day}{mark}{day.month}{mark}21" for mark in ".-" for day in DAYS]
OTHER_LANGUAGES = ["{}. März 2021", "{} de marzo de 2021", "{} марта 2021", "{}-févr.-21"]
OTHER_LANGUAGES += ["Do, {}.3.2021", "2021년 3월 {}일", "3月{}日"]
CURRENCIES = ["USD", "EUR", "GBP", "JPY", "CHF", "CAD"]
MONTHS = pd.period_range("2010-01", periods=60, freq="M")


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize(
    ("cells", "what"),
    [
        *[(DAYS.strftime(pattern), "dates") for pattern in FORMATS],
        ([*DAYS.strftime("%Y-%m-%d"), "unknown"], "dates"),
        (DATES[:100], "dates"),
        (DATES[100:], "dates"),
        *[([pattern.format(k) for k in range(1, 29)], "dates") for pattern in OTHER_LANGUAGES],
        *[(MONTHS.strftime(pattern), "dates") for pattern in ["%Y/%m", "%m-%Y", "Q%q %Y"]],
        *[(MONTHS.strftime(pattern), "dates") for pattern in ["%m/%y", "FY%y Q%q", "Q%q '%y"]],
        (pd.period_range("2021", periods=30, freq="W").astype(str), "dates"),
        ([f"{m} {y}" for m in ("März", "febrero", "août") for y in range(2000, 2020)], "dates"),
        ([f"{k // 20}.{k % 20}" for k in range(60)], "numbers"),
        ([f"{k // 20}.{k % 20}" for k in range(60)] + [""], "numbers"),
        ([str(10001 + 37 * k) for k in range(40)] * 2 + [""], "numbers"),
        ([f"{k} {code}" for k, code in enumerate(CURRENCIES * 5)], "numbers"),
        (
            [f"{k} {u}{'s' * (k > 1)} ago" for k in range(9) for u in ("hour", "day", "week")],
            "numbers",
        ),
        *[
            ([pattern.format(k) for k in range(40)], "numbers")
            for pattern in ["US ${}", "${}.4B", "${}+", "TL {}.50", "{}d", "{} kg/m2", "{}.5/5"]
        ],
        *[(DAYS.strftime(pattern), "times") for pattern in ["%H:%M", "%H:%M UTC", "%M:%S.%d"]],
        ([f"PT{k // 4}H{k % 4 * 15}M" for k in range(40)], "durations"),
        ([f"{k // 12} years {k % 12} months" for k in range(40)], "durations"),
        ([f"{4 + k // 12}'{k % 12}\"" for k in range(40)], "numbers"),
        *[
            ([pattern.format(k) for k in range(40)], "numbers")
            for pattern in [
                "kg {}",
                "usd {}",
                "%{}",
                "zł {},50",
                "ca. {}",
                "{},-",
                "{} 1/2",
                "Up to ${}",
            ]
        ],
        ((DAYS - DAYS[0]).astype(str), "durations"),
        ([f"{k // 4}h {k % 4 * 15}m" for k in range(40)], "durations"),
        *[
            ([pattern.format(k) for k in range(40)], "numbers")
            for pattern in ["AED {}", "Rp {}.000", "{}元", "₺{}", "€{}"]
        ],
        *[
            ([pattern.format(k) for k in range(40)], "numbers")
            for pattern in ["{}", "{}kg", "USD {}", "R$ {},50", "{} km/h", "{} m2", "{} sq ft"]
        ],
        ([f"{k} {'year' if k % 2 else 'months'}" for k in range(40)], "numbers"),
    ],
)
def test_other_dates_and_amounts_are_refused(cells, what, repeats):
    with pytest.raises(ValueError, match=f"'a' holds {what} as text.*categorical_features"):
        learn(list(cells) * repeats)
    assert learn(cells, ["a"])[0].columns[0].kind is Kind.CATEGORY


@pytest.mark.parametrize(
    "cells",
    [
        ["36 months", "60 months"],
        ["1", "2", "3"],
        ["03/04/2021", "03/05/2021"],
        [f"{hour:02}:00" for hour in range(24)],
        [f"{k:05}" for k in range(0, 40000, 1000)],
        [f"{row}{seat}" for row in range(1, 20) for seat in "ABCDEF"],
        [f"{1000 + k} {chr(65 + k % 26)}X" for k in range(40)],
        [f"{k // 9}.{k % 9}.{k % 4}" for k in range(40)],
        [f"{2000 + k}-{k + 1:02}" for k in range(22)],
        [f"{home}-{away}" for home in range(6) for away in range(6)],
        [f"{age}-{age + 4}" for age in range(0, 100, 5)],
        [f"{2000 + k}/{k + 1:02}" for k in range(10, 30)],
        [f"{model} {year}" for model in ("Golf", "Polo") for year in range(2005, 2020)],
        *[[pattern.format(k) for k in range(40)] for pattern in ["s{}", "SKU {}", "Market {}"]],
        *[
            [pattern.format(k) for k in range(104, 144)]
            for pattern in ["{} Main St", "{}th Street", "RM {}", "MAR{}", "{}/BLK"]
        ],
        [f"Aisle {1 + k // 5}/{1 + k % 5}" for k in range(25)],
        [f"{k}-ABC-10" for k in range(1, 25)],
        [f"{60 + k}-{40 + k}-15" for k in range(30)],
    ],
)
def test_codes_and_a_few_amounts_are_categories(cells):
    assert len(learn(cells * 5)[0].columns[0].levels) == len(cells)
