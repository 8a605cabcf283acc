"""From the columns of a raw table to the inputs of the network."""

from .encoder import Encoder, NumberEncoder, Source, learn_numbers
from .table import TableEncoder, learn_table

__all__ = ["Encoder", "NumberEncoder", "Source", "TableEncoder", "learn_numbers", "learn_table"]
