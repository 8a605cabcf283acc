"""A sparse matrix with a bad index never reaches compiled code, ours or SciPy's."""

import numpy as np
import pytest
from helpers import plain, run_python, small, small_regressor
from scipy import sparse

from sk_bpnet import Standardizer

TABLE, LABELS = np.arange(1.0, 25).reshape(6, 4), [0, 1] * 3


def damaged(form, field, place, value):
    X = getattr(sparse, form)(TABLE)
    getattr(X, field)[place] = value
    return X


def lil_with(column):
    X = sparse.lil_array(TABLE)
    X.rows[2][-1] = column
    return X


def shortened(form, field):
    X = getattr(sparse, form)(TABLE)
    setattr(X, field, getattr(X, field)[:-1].copy())
    return X


DAMAGE = {
    "csr column past the end": (damaged, "csr_array", "indices", -1, 4),
    "csr column negative": (damaged, "csr_array", "indices", 0, -1),
    "csr_matrix column": (damaged, "csr_matrix", "indices", -1, 4),
    "csr pointer falls": (damaged, "csr_array", "indptr", 2, 1),
    "csr pointer negative": (damaged, "csr_array", "indptr", 0, -1),
    "csr pointer past the end": (damaged, "csr_array", "indptr", -1, 25),
    "csr data short": (shortened, "csr_array", "data"),
    "csr pointers short": (shortened, "csr_array", "indptr"),
    "csc row past the end": (damaged, "csc_array", "indices", -1, 6),
    "csc row negative": (damaged, "csc_array", "indices", 0, -1),
    "csc pointer falls": (damaged, "csc_array", "indptr", 2, 1),
    "coo row": (damaged, "coo_array", "row", -1, 6),
    "coo column": (damaged, "coo_array", "col", -1, 4),
    "coo column negative": (damaged, "coo_matrix", "col", 0, -1),
    "coo data short": (shortened, "coo_array", "data"),
    "bsr block": (damaged, "bsr_array", "indices", -1, 4),
    "lil column": (lil_with, 4),
    "lil column negative": (lil_with, -1),
}


@pytest.mark.parametrize("recipe", DAMAGE.values(), ids=DAMAGE)
def test_every_way_in_refuses_it(recipe):
    make, *details = recipe
    sound = sparse.csr_array(TABLE)
    fitted, scaler = small().fit(sound, LABELS), Standardizer(with_mean=False).fit(sound)
    ways = [
        lambda X: small().fit(X, LABELS),
        lambda X: plain().fit(X, LABELS),
        lambda X: small_regressor().partial_fit(X, LABELS),
        lambda X: small(early_stopping=True).fit(sound, LABELS, X_val=X, y_val=LABELS),
        fitted.predict,
        fitted.network_inputs,
        small().fit(TABLE, LABELS).predict,
        Standardizer(with_mean=False).fit,
        scaler.transform,
    ]
    for way in ways:
        with pytest.raises(ValueError, match="damaged sparse matrix"):
            way(make(*details))


@pytest.mark.parametrize(
    "damage", ["X.indptr[-1] = 0", "X = X.tocsc(); X.indptr[-1] = 0", "Y.indices[0] = 3"]
)
def test_pointers_that_claim_no_cells_and_damaged_targets_are_refused(damage):
    """SciPy's own check misses these, and they would damage this process's memory."""
    script = f"""
        import numpy as np, scipy.sparse, sk_bpnet
        X, Y = scipy.sparse.csr_array(np.ones((6, 4))), scipy.sparse.csr_array(np.eye(6, 3))
        {damage}
        try:
            sk_bpnet.BPClassifier().fit(X, Y)
        except ValueError as error:
            print(error)
    """
    assert "damaged sparse matrix" in run_python(script)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
def test_a_sound_matrix_of_any_format_gives_the_same_model(form):
    X = sparse.csr_array(TABLE * (TABLE % 3 > 0))
    expected = small().fit(X, LABELS).predict_proba(X)
    other = X.asformat(form)
    assert np.array_equal(small().fit(other, LABELS).predict_proba(other), expected)
