"""All that a prediction needs, as one value."""

from typing import NamedTuple

from .._encoding import Encoder
from .._kernels.records import Layout
from .heads import Head
from .network import Network, make_layout


class Model(NamedTuple):
    """A fitted model. ``network`` holds the weights that users see, and may edit."""

    encoder: Encoder
    head: Head
    network: Network
    activation: str
    block_sizes: tuple[int, ...]  # if members lie side by side in the hidden layers, one's sizes


def layout_for(encoder: Encoder, hidden: tuple[int, ...], activation: str, head: Head) -> Layout:
    """Lay out the network between an encoder and a head."""
    sizes = encoder.n_inputs, *hidden, head.n_outputs
    return make_layout(sizes, encoder.n_looked_up, activation, head.link, head.loss, head.exclusive)
