"""The manual's code blocks and the example scripts run, and say what is true."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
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
    assert {"BPClassifier", "BPRegressor"} & set(namespace)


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
    assert len(list(Path().glob("*.png"))) == 3


def test_the_curve_example_shows_that_absolute_error_resists_wild_targets(run_example):
    printed = run_example("curve.py", "curve.png")
    *clean, wild_squared, wild_absolute = map(float, re.findall(r"RMSE (.+)", printed))
    assert max(*clean, wild_absolute) < 2 < wild_squared  # the noise has a deviation of 2
    assert Path("curve.png").exists()


@pytest.fixture
def learn():
    return runpy.run_path(EXAMPLES / "stream_csv.py")["learn"]


def test_a_sorted_csv_is_learned_as_well_as_a_shuffled_one(learn, digits, recwarn):
    table = pd.DataFrame(digits[0]).add_prefix("pixel").assign(digit=digits[1].astype(str))
    table = table.sample(frac=1, random_state=0)
    train, test, scores = table[:1400], table[1400:], []
    for rows in (train, train.sort_values("digit")):
        rows.to_csv("digits.csv")  # with the row index, which is no input
        model = learn("digits.csv", "digit", chunk_rows=200)
        scores.append(model.score(test.drop(columns="digit"), test["digit"]))
    assert min(scores) > 0.93
    assert scores[1] == pytest.approx(scores[0], abs=0.025)
    assert not [warning for warning in recwarn if "sorted" in str(warning.message)]


def test_a_csv_column_is_judged_by_the_whole_file(learn):
    lines = [f"{i % 7}, {1 + i % 2},{'None' if i % 2 else '01'}" for i in range(2000)]
    lines += ["NA,1,01", "3,suite,01", "", "size,rooms,label"]
    Path("late.csv").write_text("\n".join(["size,rooms,label", *lines]), "utf-8-sig")
    model = learn("late.csv", "label", chunk_rows=100, passes=1)
    assert {"size", "size is missing", "rooms = 1", "rooms = 2"} <= set(model.input_names_)
    rows = pd.DataFrame({"size": [np.nan, 3], "rooms": ["1", "2"]})
    assert model.predict(rows).tolist() == ["01", "None"]


def test_the_csv_example_reports_what_it_read(run_example):
    Path("small.csv").write_text("x,colour,y\n" + "1,red,a\n" * 100 + "2,blue,b\n" * 100)
    assert run_example("stream_csv.py", "small.csv", "y").splitlines() == [
        "text columns ['colour'], classes ['a', 'b']",
        "200 rows, training accuracy 1.000",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x;y\n1;a\n", "one of them 'y'"),
        ("x,x,y\n1,2,a\n", "distinct names"),
        ("x,y\n", "two classes"),
        ("x,y\n1,a\n2,\n", "Line 3 has no 'y'"),
        ("x,y\n1,a\n2,5,b\n", "Line 3 has 3 cells"),
        ("x,y\n" + "".join(f"{i},{i % 2}\n" for i in range(99)) + "oops,1\n", "'x'.*'oops'"),
    ],
    ids=["semicolons", "repeated name", "no rows", "no label", "extra cell", "text in numbers"],
)
def test_a_bad_csv_is_refused_with_its_cause(run_example, text, message):
    Path("bad.csv").write_text(text)
    with pytest.raises(SystemExit, match=message):
        run_example("stream_csv.py", "bad.csv", "y")
