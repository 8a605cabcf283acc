"""From format 2, of release 0.2.0, to format 3.

Format 2 held statistics but not the scales that follow from them. Those are worked out here by
the live formulas, so a change to one of them must leave its old form in this module.
"""

import numpy as np

from .._encoding.encoder import NumberEncoder
from .._encoding.moments import Moments
from .._encoding.scales import broken, unscaled
from .._encoding.sketch import Sketch
from .._standardizer import Standardizer
from .._typing import Array
from .records import Stored, dump, load


def from_format_2(old: Stored) -> Stored:
    """Return the state that today's estimator would have stored."""
    kept = {name: value for name, value in old.items() if name != "_model"}
    kept["n_networks"] = "auto"  # one, since the layers' sizes are given
    if "class_weight" not in old:  # a regressor
        kept["quantile"] = None
    return kept | ({"_fitted": _fitted(old["_model"])} if "_model" in old else {})


def _record(name: str, old: Stored, **new: object) -> Stored:
    return old | new | {"record": name}


def _fitted(old: Stored) -> Stored:
    seen = {"order": None, "warned_of_order": False} | old["tally"]
    tuning = {"strength": 1.0, "shares": None} | old["state"]["tuning"]
    head = _head(old["head"])
    weights, velocity, average = old["state"]["parameters"]
    return {
        "encoder": _encoder(old["encoder"]),
        "head": head,
        "structure": _record("structure", old["structure"], quantile=None, n_networks="auto"),
        "layers": average,
        "seed": old["seed"],
        "members": [old["state"] | {"weights": weights, "velocity": velocity, "average": average}],
        "output": _record("output", {"head": head, "trend": None, "steps": None, "shifts": None}),
        "tuning": _record("tuning", tuning, upper=1.0, holdout_stages=None, losses=()),
        "seen": _record("seen", seen),
        "curves": _record("curves", old["curves"], holdout_loss=None),
        "report": _record("report", old["report"]),
    }


def _encoder(old: Stored) -> Stored:
    header = _record("header", old["header"], other_labels=None)
    if old["type"] == "TableEncoder":
        return _table_encoder(old | {"header": header})
    scales = unscaled(header["n_features"], old["squash"])
    encoder = NumberEncoder(load(header), old["squash"], scales, None, old["takes_gaps"])
    if old["statistics"] is not None:
        encoder = encoder.with_statistics(load(_statistics(old["statistics"])))
    return dict(dump(encoder))


def _table_encoder(old: Stored) -> Stored:
    columns = old["schema"]["columns"]
    sketch = _record("sketch", old["sketch"])
    is_category = np.array([column["kind"] == "category" for column in columns])
    return _record(
        "table encoder",
        old,
        scales=dump(broken(load(sketch), is_category, old["squash"])),
        schema=_record("schema", {"columns": [_column(c, j) for j, c in enumerate(columns)]}),
        sketch=sketch,
        level_means=(),
        waiting=None,
        ramps=None,
        inputs=_record("inputs", old["units"], n_looked_up=0),
    )


def _column(old: Stored, position: int) -> Stored:
    return _record(
        "column",
        old,
        sources=(position,),
        n_common=len(old["levels"]),
        spellings=tuple((text, None) for text in old["spellings"]),  # they were trained as rare
        calendar=None,
        is_filled=False,
    )


def _statistics(old: Standardizer | Stored) -> Stored:
    if isinstance(old, Standardizer):
        return dict(
            dump(Moments(old._moments, old._n_rows, old.n_samples_seen_, old.var_, old.scale_))
        )
    if old["type"] == "Sketch":
        return _record("sketch", old)
    return _record("sparse sizes", old, sketch=_record("sketch", old["sketch"]))


def _head(old: Stored) -> Stored:
    if old["type"] != "Real":
        return _record(old["type"].lower(), old)
    statistics = _statistics(old["statistics"])
    centres, spreads = _target_scales(old["loss"], load(statistics))
    return _record(
        "real",
        old,
        quantile=0.5 if old["loss"] == "absolute_error" else None,
        statistics=statistics,
        centres=centres,
        spreads=spreads,
        gains=np.ones(len(centres)),
        wild_shares=np.full(len(centres), 0.5),
    )


def _target_scales(loss: str, statistics: Moments | Sketch) -> tuple[Array, Array]:
    if isinstance(statistics, Sketch):
        return statistics.centre_and_spread()
    mean, variance, scale = statistics.mean, statistics.variance, statistics.scale
    if loss == "poisson":
        return 0 * mean, mean + variance / np.where(mean > 0, mean, 1)
    return mean, np.where(scale == np.sqrt(variance), scale, 0)
