"""The settings of the classic method."""

TEXTBOOK: dict[str, object] = {
    "hidden_layer_sizes": (3,),
    "activation": "sigmoid",
    "alpha": 0.3,
    "mc": 0.8,
    "loss": "squared_error",
    "batch_size": None,
    "schedule": "constant",
    "max_iter": 2000,
    "sse_goal": 0.01,
    "init": "uniform",
    "dtype": "float64",
    "encoding": "plain",
    "standardize": True,
    "l2": 0.0,
    "dropout": 0.0,
    "squash": None,
    "max_grad_norm": None,
    "full_step_rows": 1,
    "warmup_steps": 0,
    "average_steps": 0,
}
