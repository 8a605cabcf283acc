"""The automatic shape of the committee."""

from .._kernels.records import SparseInputs
from .._parameters.settings import Settings
from .job import Shape
from .preparation import Sampled, Setup

WIDE, NARROW = Shape((128, 80), 1), Shape((16, 16), 4)


def settled(settings: Settings, automatic: Shape) -> Shape:
    """Return the shape, with what the user has given in place of the automatic one's."""
    sizes, count = settings.hidden_layer_sizes, settings.n_networks
    shape = automatic if sizes == "auto" else Shape(sizes, 1)
    return shape if count == "auto" else shape._replace(n_networks=count)


def automatic_shape(settings: Settings, setup: Setup, rows: Sampled) -> Shape:
    """Choose."""
    return settled(settings, WIDE if isinstance(rows.features, SparseInputs) else NARROW)
