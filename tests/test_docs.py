"""The manual's code blocks and the example scripts run, and say what is true."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from numpy.testing import assert_allclose

plt.switch_backend("agg")
ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "docs" / "examples"


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if python_blocks(page)
]


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    yield
    plt.close("all")


@pytest.fixture
def run_example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_blocks_run(page):
    namespace = {"__name__": "__main__"}
    for block in python_blocks(page):
        exec(compile(block, page.name, "exec"), namespace)


def test_the_iris_example(run_example):
    printed = run_example("iris.py")
    assert "mc=0.8: SSE 4.275 at epoch 2000, accuracy 0.9667" in printed
    assert "   0     0.66    0.66\n" in printed
    assert "0.95     0.97    0.66\n" in printed
    assert "best: {'mc': 0.95, 'momentum': 'classic'}" in printed


def test_the_momentum_example_gives_the_figures_of_its_page(run_example):
    printed, page = run_example("momentum.py", "."), (ROOT / "docs/momentum.md").read_text("utf-8")
    assert {path.name for path in Path().glob("*.png")} == set(re.findall(r"\w+\.png", page))
    epochs = re.findall(r": (\d+) epochs", printed)
    assert epochs == ["116", "41", "44", "48", "241", "249", "43", "41"]
    assert set(epochs) <= set(re.findall(r"\d+", page))


@pytest.mark.parametrize("case", [0, 1])
def test_the_replay_matches_the_r_script(experiment, case):
    stored, replay = experiment.r_script[case], runpy.run_path(EXAMPLES / "r_script.py")["replay"]
    sse, _ = replay(stored["mc"], *experiment.train, *experiment.test, epochs=100)
    assert_allclose(sse, stored["sse_first_100"], rtol=0, atol=1e-6)


def test_the_replay_prints_the_accuracies(run_example):
    rows = [line.split() for line in run_example("r_script.py", "curves.png").splitlines()[1:]]
    assert rows[0] == ["0.5", "0.5333", "0.9667", "0.9667"]
    assert rows[1][2:] == ["0.9667", "0.9667"]  # the script itself is chaotic at mc=0.8
    assert Path("curves.png").exists()


@pytest.mark.filterwarnings("ignore:One or more", "ignore::sklearn.exceptions.FitFailedWarning")
def test_the_displays_example(run_example):
    run_example("displays.py", ".")
    shown = re.findall(r"\w+\.png", (ROOT / "docs/inspection.md").read_text("utf-8"))
    assert {path.name for path in Path().glob("*.png")} == {*shown, "search.png"}


def test_the_curve_example_shows_that_absolute_error_resists_wild_targets(run_example):
    printed = run_example("curve.py", "curve.png")
    *clean, wild_squared, wild_absolute = map(float, re.findall(r"RMSE (.+)", printed))
    assert max(*clean, wild_absolute) < 2 < wild_squared  # the noise has a deviation of 2
    assert Path("curve.png").exists()


def test_the_forecast_example_follows_the_growth(run_example):
    inside, error = map(float, re.findall(r": (.+)", run_example("forecast.py", "forecast.png")))
    assert inside > 0.8
    assert abs(error) < 5  # a level forecast would be 18 too low
    assert Path("forecast.png").exists()
