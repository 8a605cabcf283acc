"""From the columns of a raw table to the inputs of the network."""

from .encoder import Encoder, Source, learn_encoder

__all__ = ["Encoder", "Source", "learn_encoder"]
