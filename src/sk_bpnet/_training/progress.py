"""The progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .._typing import Array


@contextmanager
def progress_bar(
    progress: Array, budget: Callable[[], int], validates: bool
) -> Iterator[Callable[..., None]]:
    """Yield a function that brings the bar up to date with a record, and may say why it ends."""
    from tqdm.auto import tqdm

    record = progress[0]
    first = int(record["epochs"])
    with tqdm(total=budget(), unit="epoch") as bar:

        def refresh(reason: str = "max_iter") -> None:
            shown = ("loss", "validation_loss") if validates else ("loss",)
            notes = {name: f"{record[name]:.4g}" for name in shown}
            bar.set_postfix(
                notes | ({} if reason == "max_iter" else {"stopped": reason}), refresh=False
            )
            bar.total = budget()
            bar.update(int(record["epochs"]) - first - bar.n)

        yield refresh
