"""Pictures of a prediction, a training, a search and a network, as scikit-learn Displays."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        "sk_bpnet.plot needs matplotlib, which comes with the extra sk-bpnet[plot]."
    ) from error

from ._contributions import ContributionDisplay
from ._loss_curve import LossCurveDisplay
from ._network import NetworkDisplay
from ._search import SearchDisplay

__all__ = ["ContributionDisplay", "LossCurveDisplay", "NetworkDisplay", "SearchDisplay"]
