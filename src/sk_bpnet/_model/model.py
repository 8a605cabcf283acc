"""All that a prediction needs, as one value."""

from typing import NamedTuple

from .._encoding import Encoder
from .heads import Head
from .network import Network


class Model(NamedTuple):
    """A fitted model. ``network`` holds the weights that users see, and may edit."""

    encoder: Encoder
    head: Head
    network: Network
    activation: str
