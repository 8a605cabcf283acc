"""Tell a quantile loss's far targets from wild ones, by whether any feature foretells them.

Every error pulls alike under such a loss, so the outputs only get as far as a few spreads. A
spread that is wide enough for wild targets would lose the ordinary ones.
"""

from dataclasses import replace

import numpy as np

from .._kernels.records import DenseInputs
from .._model.real_head import WILD_SHARE, Real
from .._typing import Array
from .preparation import Sampled, Setup

_FAR = 30  # spreads of the ordinary targets
_MOST_SAMPLES, _MOST_BINS, _ROWS_PER_BIN = 2000, 40, 10
_CHANCE = 3  # a chi-square of this many times its degrees of freedom is more than chance


def with_reach(setup: Setup, rows: Sampled, y: Array) -> Setup:
    """Return a new model's setup with a head that reaches the far targets, if they can be told."""
    head = setup.head
    if not (isinstance(head, Real) and head.quantile and isinstance(rows.features, DenseInputs)):
        return setup
    chosen = rows.samples[:: len(rows.samples) // _MOST_SAMPLES + 1]
    narrow = head.reaching(np.array([0.5]))
    far = abs(narrow.encode(y[chosen], chosen, "y"))[:, : y[0].size] > _FAR
    if far.sum(axis=0).max() < _ROWS_PER_BIN:
        return setup
    scaled = rows.features.values[chosen]
    shares = [own.mean() / 4 if _is_foretold(own, scaled) else 0.5 for own in far.T]
    head, shown = head.reaching(np.array(shares)), setup.published_head
    if isinstance(shown, Real):  # lest its weights overflow
        shown = replace(shown, spreads=np.maximum(shown.spreads, head.spreads))
    return setup._replace(head=head, published_head=shown)


def _is_foretold(far: Array, scaled: Array) -> bool:
    """Tell whether the far rows gather in some feature's bins, and may be the most in places."""
    share, n_bins = far.mean(), min(_MOST_BINS, len(far) // _ROWS_PER_BIN)
    for x in scaled.T:
        ordered = np.sort(x)
        bins = ordered.searchsorted(x) * n_bins // len(x)
        counts, hits = np.bincount(bins), np.bincount(bins, far)
        counts, hits = counts[counts >= _ROWS_PER_BIN], hits[counts >= _ROWS_PER_BIN]
        squares = np.sum((hits - share * counts) ** 2 / counts)
        gathers = squares > _CHANCE * (len(counts) + 5) * share * (1 - share)
        if gathers and (share > WILD_SHARE or (hits > counts / 2).any()):
            return True
    return False
