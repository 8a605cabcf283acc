"""The nodes that give each cell of a category its code."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from skl2onnx.common.data_types import Int64TensorType, UInt64TensorType

from .._encoding.categories import CategoryReader
from .._encoding.column import Column
from .._encoding.spellings import is_large, printed
from .._typing import Array
from .._validation.cells import Kind, Level, plain_number
from .._validation.columns import Coded
from ._graph import Graph, Tensor, Variable, is_text
from ._lookups import MISSING_TEXTS, count_reached, look_up

# A graph cannot fold case or strip spaces, so it lists the usual spellings of this many levels.
_RESPELLED_LEVELS = 256


def has_text_levels(column: Column) -> bool:
    """Tell whether a column must be sent as strings."""
    return any(isinstance(level, str) for level in column.levels)


def has_close_codes(column: Column) -> bool:
    """Tell whether float64 would merge two of a column's levels."""
    large = list(filter(is_large, column.levels))
    return len(set(map(float, large))) < len(large)


def level_codes(graph: Graph, x: Tensor, variable: Variable, column: Column) -> Tensor:
    """Return what ``CategoryReader`` does, in float64."""
    if is_text(variable):
        return graph.cast(_text_codes(graph, x, column), np.float64)
    if has_text_levels(column):
        raise ValueError(f"Column {column.name!r} holds text, so its input must be of strings.")
    is_whole = isinstance(variable.type, Int64TensorType | UInt64TensorType)
    if is_whole and {type(level) for level in column.levels} == {int}:
        # float64 would merge neighbouring codes of more than 15 digits.
        keys = [(int(level) + 2**63) % 2**64 - 2**63 for level in column.levels]  # as Cast wraps
        found = look_up(graph, graph.cast(x, np.int64), keys, np.arange(len(keys)), len(keys))
        return graph.cast(found, np.float64)
    return _number_codes(graph, graph.cast(x, np.float64), column)


def _model_codes(column: Column, values: Sequence[Level]) -> Array:
    """Ask the model's own reader, so that the graph knows no rule of its own."""
    kinds = [Kind.CATEGORY] * len(values)
    return CategoryReader(column).read(Coded(values, kinds, np.arange(len(values)), values))[0]


def _text_codes(graph: Graph, x: Tensor, column: Column) -> Tensor:
    known = [*column.levels, *(spelling for spelling, _ in column.spellings)]
    exact = dict.fromkeys(text for value in known for text in printed(value))
    respelled = (text for level in column.levels[:_RESPELLED_LEVELS] for text in _respelled(level))
    texts = list(exact | dict.fromkeys(respelled))
    codes = dict(zip(texts, _model_codes(column, texts).tolist(), strict=True))
    codes |= {text: np.nan for text in MISSING_TEXTS if text not in exact}
    return look_up(graph, x, list(codes), np.array(list(codes.values())), len(column.levels))


def _respelled(level: Level) -> Iterator[str]:
    text = str(level).strip()
    cases = text, text.lower(), text.upper(), text.title(), text.capitalize()
    for case, form, before, after in product(cases, ("NFC", "NFD"), ("", " "), ("", " ")):
        yield before + unicodedata.normalize(form, case) + after  # type: ignore[arg-type]


def _number_codes(graph: Graph, x: Tensor, column: Column) -> Tensor:
    """Search the levels, since a ``LabelEncoder`` would round them to float32."""
    exact = np.array([*column.levels, *(other for other, _ in column.spellings)], np.float64)
    with np.errstate(over="ignore"):
        keys = np.unique(np.concatenate([exact, exact.astype(np.float32)]))
    codes = _model_codes(column, list(map(plain_number, keys.tolist()))) if keys.size else keys
    unseen, place = np.float64(len(column.levels)), count_reached(graph, x, keys)
    is_level = graph.node("Equal", x, graph.node("Gather", np.append(np.nan, keys), place))
    found = graph.node("Gather", np.append(unseen, codes), place)
    return graph.node(
        "Where", graph.node("IsNaN", x), x, graph.node("Where", is_level, found, unseen)
    )
