"""The intervals of ``pandas.cut``, which Arrow and polars hold as pairs of bounds."""

import json
from collections.abc import Mapping
from datetime import datetime, timedelta

from narwhals.stable.v2.dependencies import get_polars, get_pyarrow

_EXTENSION = "pandas.interval"
_FORMATS = {"right": "({}, {}]", "left": "[{}, {})", "both": "[{}, {}]", "neither": "({}, {})"}


def with_intervals_printed(cells: list[object], dtype: object) -> list[object]:
    """Return the cells; if their library's ``dtype`` is of intervals, as pandas prints them."""
    if (side := _closed_side(dtype)) is None:
        return cells
    return [
        _FORMATS[side].format(*map(_printed, cell.values())) if isinstance(cell, Mapping) else cell
        for cell in cells
    ]


def _printed(bound: object) -> str:
    if type(bound) is not timedelta:
        return str(bound)
    clock = (datetime.min + bound % timedelta(days=1)).time()
    return f"{bound.days} days {'+' * (bound.days < 0)}{clock}"


def _closed_side(dtype: object) -> str | None:
    pa, pl = get_pyarrow(), get_polars()
    if pa and isinstance(dtype, pa.ExtensionType) and dtype.extension_name == _EXTENSION:
        return str(dtype.closed)
    if pl and isinstance(dtype, pl.BaseExtension) and dtype.ext_name() == _EXTENSION:
        return str(json.loads(dtype.ext_metadata())["closed"])
    return None
