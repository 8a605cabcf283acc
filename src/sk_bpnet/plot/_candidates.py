"""Reading a fitted search: which parameters to draw, and which candidate stands for each point."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

# The value of a parameter that a candidate lacks, as when a Pipeline's step is swapped.
ABSENT = "n/a"


@dataclass
class Points:
    """The best candidate at each combination of the drawn parameters."""

    params: dict[str, list[object]]
    fold_scores: NDArray[np.float64]
    dropped: NDArray[np.bool_]
    best_index: int
    score_name: str


def read_search(search: Any, params: str | Sequence[str] | None, metric: str | None) -> Points:
    """Reduce a search's candidates to points over one or two of its parameters."""
    check_is_fitted(search, "cv_results_")
    results, metric = _results(search), _metric(search, metric)
    settings = [_all_settings(search.estimator, candidate) for candidate in results["params"]]
    columns = {name: [each.get(name, ABSENT) for each in settings] for name in _searched(search)}
    varied = [name for name, values in columns.items() if len(set(map(identity, values))) > 1]
    names = _default_names(varied, settings) if params is None else _full_names(params, [*columns])
    rounds = results.get("iter", np.zeros(len(settings)))
    order = _worst_first(search, metric, rounds)
    places = list(zip(*(map(identity, columns[name]) for name in names), strict=True))
    best_at = {places[row]: row for row in order}  # Better candidates overwrite worse ones.
    rows = [best_at[place] for place in dict.fromkeys(places)]
    folds = [results[f"split{split}_test_{metric}"] for split in range(search.n_splits_)]
    hides_others = bool(set(varied) - set(names))
    return Points(
        params={name: [columns[name][row] for row in rows] for name in names},
        fold_scores=np.column_stack(folds)[rows],
        dropped=rounds[rows] < rounds.max(),
        best_index=rows.index(order[-1]),
        score_name=f"mean test {metric}" + ",\nbest over the other parameters" * hides_others,
    )


def identity(value: object) -> float | str:
    """Return a number as a float, and for any other value, hashable or not, a key."""
    if isinstance(value, Real) and not isinstance(value, bool) and np.isfinite(float(value)):
        return float(value)
    return repr(value.item() if isinstance(value, np.generic) else value)


def _results(search: Any) -> Any:
    """Include a halving search's early rounds, which scikit-learn 1.10 keeps apart."""
    return getattr(search, "all_cv_results_", search.cv_results_)


def _metric(search: Any, metric: str | None) -> str:
    prefix = "mean_test_"
    names = [key.removeprefix(prefix) for key in search.cv_results_ if key.startswith(prefix)]
    chosen = metric or (names[0] if len(names) == 1 else search.refit)
    if chosen not in names:
        raise ValueError(f"metric must be one of {names}; got {metric!r}.")
    return str(chosen)


def _all_settings(estimator: Any, candidate: dict[str, object]) -> dict[str, object]:
    """Add what a candidate leaves to the estimator: a list of grids need not name it all."""
    configured = clone(estimator).set_params(**clone(candidate, safe=False))
    return {**configured.get_params(), **candidate}


def _searched(search: Any) -> list[str]:
    """Name the searched parameters. A halving search lists its budget among them."""
    names = {name for candidate in _results(search)["params"] for name in candidate}
    return sorted(names - {getattr(search, "resource", None)})


def _default_names(varied: list[str], settings: list[dict[str, object]]) -> list[str]:
    if not varied:
        raise ValueError("The search varies no parameter.")
    if len(varied) <= 2:
        return varied
    # Other steps may have an alpha too. The network's is the one beside an mc.
    mcs = {name for each in settings for name in each if _is_called(name, "mc")}
    alphas = {name.removesuffix("mc") + "alpha" for name in mcs}
    names = [name for name in varied if name in mcs | alphas]
    if not 1 <= len(names) <= 2:
        raise ValueError(f"The search varies {varied}; choose one or two of them with params.")
    return names


def _full_names(params: str | Sequence[str], searched: list[str]) -> list[str]:
    wanted = [params] if isinstance(params, str) else list(params)
    names = [_full_name(name, searched) for name in wanted]
    if not 1 <= len(names) <= 2 or len(set(names)) < len(names):
        raise ValueError(f"params must name one or two of {searched}; got {params!r}.")
    return names


def _full_name(name: str, searched: list[str]) -> str:
    matches = [name] if name in searched else [full for full in searched if _is_called(full, name)]
    if len(matches) != 1:
        raise ValueError(f"{name!r} in params must match exactly one of {searched}.")
    return matches[0]


def _is_called(full_name: str, name: str) -> bool:
    return f"__{full_name}".endswith(f"__{name}")


def _worst_first(search: Any, metric: str, rounds: NDArray[np.int_]) -> list[int]:
    """Order the candidates, ending with the winner. Later rounds of halving count as better."""
    scores = _results(search)[f"mean_test_{metric}"]
    keys = -np.arange(len(scores)), np.where(np.isfinite(scores), scores, -np.inf), rounds
    order: list[int] = np.lexsort(keys).tolist()
    chose_by_metric = not getattr(search, "multimetric_", False) or metric == search.refit
    n_early = len(scores) - len(search.cv_results_["params"])  # which best_index_ does not count
    return [*order, n_early + int(search.best_index_)] if chose_by_metric else order
