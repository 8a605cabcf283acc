"""Time tasks side by side, and pair our network with its equal in scikit-learn."""

import time
from statistics import median

from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sk_bpnet import BPClassifier

ALPHA, MC = BPClassifier().alpha, BPClassifier().mc


def seconds(*tasks, rounds=5):
    """Return each task's median time. They take turns, and quick ones repeat for 0.1 s a turn."""
    times = [[] for _ in tasks]
    for task in tasks:
        task()
    for _ in range(rounds):
        for task, taken in zip(tasks, times, strict=True):
            time.sleep(0.15)  # until the previous task's idle threads stop spinning
            calls, start = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < 0.1:
                task()
                calls += 1
            taken.append(elapsed / calls)
    return [median(taken) for taken in times]


def ms(duration):
    return f"{duration * 1e3:,.0f}" if duration > 0.1 else f"{duration * 1e3:.3g}"


def peer_rate(batch_size):
    """Return the undamped rate that takes our steps, which are smaller on small batches."""
    return ALPHA * (1 - MC) * min(1, batch_size / BPClassifier().full_step_rows)


def pair(hidden, activation, batch_size, epochs, ours=None, theirs=None, with_mean=True):
    """Return our model and a scaled MLPClassifier with the same network, steps and epochs."""
    same = {"activation": activation, "batch_size": batch_size, "max_iter": epochs}
    mlp = MLPClassifier(
        hidden,
        solver="sgd",
        learning_rate_init=peer_rate(batch_size),
        momentum=MC,
        nesterovs_momentum=False,
        n_iter_no_change=epochs,
        random_state=0,
        **same,
    )
    model = BPClassifier(hidden, alpha=ALPHA, mc=MC, l2=1, encoding="plain", random_state=0, **same)
    scaled = make_pipeline(StandardScaler(with_mean=with_mean), mlp.set_params(**theirs or {}))
    return model.set_params(**ours or {}), scaled
