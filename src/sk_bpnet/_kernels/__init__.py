"""All compiled code.

Two layouts run through everything:

- The weights are one flat array. A layer takes ``(inputs + 1) x units`` of it,
  and its last row is the biases.
- Rows pass through the network in *tiles*, stored ``units x rows`` so that
  loops run along the rows and vectorise however narrow a layer is. A row of
  ones under each layer lets the matrix products take care of the biases.

In numba, float32 times a Python float is float64, hence the ``real(...)`` casts. An
index cast to ``np.uint64`` spares the test for a negative one, which stops vectorising.
"""

from .columns import condition, observe_cells, observe_rows, project
from .epochs import mean_loss, propagate, train
from .records import (
    AVERAGE,
    COUNT,
    DIVERGED,
    INPUT_BOUND,
    LOSS,
    MEAN,
    NO_CHANGE,
    PROGRESS,
    RATE,
    RELU,
    RUNNING,
    SIGMOID,
    SQUARES,
    SSE_GOAL,
    TANH,
    VALIDATION_LOSS,
    VELOCITY,
    WEIGHTS,
    Dropout,
    Layout,
    Rows,
    Rule,
    Run,
    SparseInputs,
    Team,
    Watch,
    Workspace,
)

__all__ = [
    "AVERAGE",
    "COUNT",
    "DIVERGED",
    "INPUT_BOUND",
    "LOSS",
    "MEAN",
    "NO_CHANGE",
    "PROGRESS",
    "RATE",
    "RELU",
    "RUNNING",
    "SIGMOID",
    "SQUARES",
    "SSE_GOAL",
    "TANH",
    "VALIDATION_LOSS",
    "VELOCITY",
    "WEIGHTS",
    "Dropout",
    "Layout",
    "Rows",
    "Rule",
    "Run",
    "SparseInputs",
    "Team",
    "Watch",
    "Workspace",
    "condition",
    "mean_loss",
    "observe_cells",
    "observe_rows",
    "project",
    "propagate",
    "train",
]
