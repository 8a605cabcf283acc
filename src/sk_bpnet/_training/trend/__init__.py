"""Find what is linear in a real-valued target, before the network learns the rest."""

from .selection import Sample, Trend, find_trend

__all__ = ["Sample", "Trend", "find_trend"]
