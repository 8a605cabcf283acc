"""The parts of the benchmarks on which published figures rest, and which no run would question."""

import importlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture
def benchmark_module(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module


def test_ten_wins_to_one_are_400_points_of_elo(benchmark_module):
    elo = benchmark_module("elo")
    errors = pd.DataFrame({"strong": [0.1] * 9 + [0.2] * 2, elo.ANCHOR: 0.2})  # two ties
    assert_allclose(elo.ratings(errors), [1400, 1000])
    assert elo.rating(pd.Series([0.15] * 9), errors) == pytest.approx(1200)
    assert np.isnan(elo.rating(pd.Series([0.0] * 11), errors))


SIZES = np.random.default_rng(0).normal(size=90).round(3)
TARGETS = {
    "binary": ("{yes,no}", np.where(SIZES > 0, "yes", "no")),
    "multiclass": ("{a,b,c}", np.array(list("abc"))[np.digitize(SIZES, [-0.5, 0.5])]),
    "regression": ("numeric", 2 * SIZES),
}


def xml(tag, content=None, attributes="", **children):
    content = content or "".join(xml(name, str(text)) for name, text in children.items())
    return f"<oml:{tag}{attributes}>{content}</oml:{tag}>"


def arff(columns, rows):
    header = [f"@attribute {name} {kind}" for name, kind in columns.items()]
    return "\n".join(["@relation table", *header, "@data", *(",".join(map(str, r)) for r in rows)])


def task_pages(server, number, kind):
    """Return what OpenML serves for a task of three folds on a table of a number and a category."""
    declared, y = TARGETS[kind]
    colours = np.resize(["red", "blue", "?", "red"], len(y))
    source = xml("data_set", data_set_id=number, target_feature="target")
    procedure = xml("id", "1") + xml("type", "crossvalidation")
    procedure += xml("data_splits_url", f"{server}/splits/{number}")
    procedure += xml("parameter", "1", ' name="number_repeats"')
    procedure += xml("parameter", "3", ' name="number_folds"')
    task = (
        xml("task_id", str(number))
        + xml("task_type_id", "2" if kind == "regression" else "1")
        + xml("task_type", "Supervised")
        + xml("input", source, ' name="source_data"')
        + xml("input", xml("estimation_procedure", procedure), ' name="estimation_procedure"')
    )
    labels = declared.strip("{}").split(",")
    values = "" if kind == "regression" else "".join(xml("nominal_value", v) for v in labels)
    data_type = "numeric" if kind == "regression" else "nominal"
    target = xml("index", "0") + xml("name", "target") + xml("data_type", data_type) + values
    return {
        f"/api/task/{number}": xml("task", task),
        f"/api/data/{number}": xml(
            "data_set_description",
            id=number,
            name=kind,
            version=1,
            format="ARFF",
            url=f"{server}/table/{number}",
        ),
        f"/api/data/features/{number}": xml("data_features", xml("feature", target)),
        f"/table/{number}": arff(
            {"target": declared, "size": "numeric", "colour": "{red,blue}"},
            zip(y, SIZES, colours, strict=True),
        ),
        f"/splits/{number}": arff(
            {"type": "{TRAIN,TEST}", "rowid": "numeric", "repeat": "numeric", "fold": "numeric"},
            [
                ("TEST" if row % 3 == fold else "TRAIN", row, 0, fold)
                for fold in range(3)
                for row in range(len(y))
            ],
        ),
    }


def suite_page():
    numbers = [str(number) for number in range(1, len(TARGETS) + 1)]
    facts = {"id": "1", "main_entity_type": "task", "name": "TabArena", "description": "A stand-in"}
    facts |= {"status": "active", "creation_date": "2025-01-01T00:00:00", "creator": "1"}
    facts["data"] = "".join(xml("data_id", number) for number in numbers)
    facts["tasks"] = "".join(xml("task_id", number) for number in numbers)
    return xml("study", **facts)


@pytest.fixture
def _local_openml(tmp_path, monkeypatch):
    """Point OpenML's own client at a stand-in for its server."""
    monkeypatch.setenv("OPENML_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    openml = pytest.importorskip("openml")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            page = pages[self.path.partition("?")[0]]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(page.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        pages = {"/api/study/tabarena-v0.1": suite_page()}
        for number, kind in enumerate(TARGETS, 1):
            pages |= task_pages(address, number, kind)
        monkeypatch.setattr(openml.config, "server", f"{address}/api")
        openml.config.set_root_cache_directory(tmp_path)
        threading.Thread(target=server.serve_forever).start()
        yield
        server.shutdown()


@pytest.mark.usefixtures("_local_openml")
def test_tabarena_comes_from_openml_without_a_folder(benchmark_module, capsys):
    tables = dict(benchmark_module("tables").tabarena_from_openml())
    assert list(tables) == [table.kind for table in tables.values()] == list(TARGETS)
    for table in tables.values():
        assert list(table.X) == ["size", "colour"]
        assert table.X["colour"].isna().sum() == 22
        assert_array_equal(table.is_test, np.arange(90) % 3 == 0)
    assert_array_equal(tables["binary"].y, SIZES > 0)
    assert_allclose(tables["regression"].y, 2 * SIZES)

    benchmark_module("real_sizes").tabarena(None, None)
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()]
    first_seed = {row[0]: float(row[2]) for row in rows if row[0] in TARGETS}
    assert first_seed.keys() == TARGETS.keys()
    assert first_seed["binary"] < 0.1
