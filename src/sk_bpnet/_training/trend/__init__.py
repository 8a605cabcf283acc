"""Find what is linear in a real-valued target, before the network learns the rest."""

from .ridge import MOST_ROWS
from .selection import Sample, Trend, combined, find_trend

__all__ = ["MOST_ROWS", "Sample", "Trend", "combined", "find_trend"]
