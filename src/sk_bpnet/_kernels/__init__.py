"""All compiled code.

Two layouts run through it:

- The weights are one flat array. A layer takes ``inputs + 1`` rows of it, the last for the
  biases. Rows may be padded with zeros to whole vectors.
- Rows of data pass through the network in *tiles*, stored ``units x rows``, so that the lanes
  of a vector are rows, however narrow a layer is. A row of ones under each layer lets the
  matrix products take care of the biases.
"""

from .columns import encode, observe_cells, observe_rows, project, summarise
from .epochs import stop_after, train
from .hashing import find_keys, index_keys
from .lookup import locate
from .passes import propagate, score
from .simd.lanes import PAD

__all__ = [
    "PAD",
    "encode",
    "find_keys",
    "index_keys",
    "locate",
    "observe_cells",
    "observe_rows",
    "project",
    "propagate",
    "score",
    "stop_after",
    "summarise",
    "train",
]
