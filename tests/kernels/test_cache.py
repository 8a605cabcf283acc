"""The cache of compiled code only saves time: nothing about it may end a fit or go stale.

Most tests use a toy package around a copy of ``jit.py``, which compiles in a moment.
"""

import inspect
import os
import shutil
from pathlib import Path

import pytest
from helpers import run_python

import sk_bpnet
from sk_bpnet import _parallel
from sk_bpnet._kernels import jit, linking

CALLER = """
from .callee import factor
from .jit import kernel

@kernel
def scaled(x):
    return factor() * x
"""
CALLEE = """
from .jit import helper

@helper
def factor():
    return {}
"""
CALL = """
from toy.caller import scaled
print(scaled(10), "loaded" if scaled.stats.cache_hits else "compiled")
"""


@pytest.fixture
def toy(tmp_path):
    package = tmp_path / "toy"
    package.mkdir()
    sources = {
        "__init__": "",
        "_typing": "Array = object",
        "_parallel": inspect.getsource(_parallel),
        "jit": inspect.getsource(jit).replace("from .._parallel", "from ._parallel"),
        "linking": inspect.getsource(linking),
        "caller": CALLER,
        "callee": CALLEE.format(2),
    }
    for name, source in sources.items():
        (package / f"{name}.py").write_text(source, "utf-8")
    return package


def call(toy, before=""):
    return run_python(
        before + CALL, PYTHONPATH=toy.parent, NUMBA_CACHE_DIR=None, PYTHONDONTWRITEBYTECODE=1
    )


def test_a_later_process_loads_a_kernel_until_its_callee_changes(toy):
    assert call(toy) == "20 compiled"
    assert call(toy) == "20 loaded"
    (toy / "callee.py").write_text(CALLEE.format(3))
    assert call(toy) == "30 compiled"


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_file_is_compiled_again_and_mended(toy, suffix):
    call(toy)
    for damage in (lambda _: b"", lambda data: data[: len(data) // 2], lambda data: data[::-1]):
        (file,) = toy.rglob(f"*.{suffix}")
        file.write_bytes(damage(file.read_bytes()))
        assert call(toy) == "20 compiled"
    assert call(toy) == "20 loaded"


@pytest.mark.parametrize("room", [0, 2000], ids=["for nothing", "for the index alone"])
def test_a_full_disk_costs_only_the_cache(toy, room):
    pytest.importorskip("resource")
    full = f"from resource import *; setrlimit(RLIMIT_FSIZE, ({room}, {room}))"
    assert call(toy, full) == "20 compiled"
    assert call(toy) == "20 compiled"


def test_ctrl_c_inside_a_callback_of_the_compiler_is_not_swallowed(toy):
    script = """
        import _thread, signal, time
        from numba.core.codegen import JITCodeLibrary

        def interrupted(*arguments):  # LLVM calls this through ctypes, which drops exceptions
            if not pressed:
                pressed.append(_thread.interrupt_main())
                time.sleep(0.3)
            real(*arguments)

        real, pressed = JITCodeLibrary._object_compiled_hook, []
        JITCodeLibrary._object_compiled_hook = interrupted
        signal.signal(signal.SIGINT, signal.default_int_handler)
        from toy.caller import scaled
        try:
            scaled(10)
        except KeyboardInterrupt:
            print("interrupted", scaled(10))
    """
    assert run_python(script, PYTHONPATH=toy.parent) == "interrupted 20"


def test_no_folder_need_be_writable(toy):
    # Permissions do not bind root, so a file stands in the way of each folder.
    blocked = toy / "__pycache__"
    blocked.touch()
    homeless = {"HOME": blocked, "XDG_CACHE_HOME": blocked, "NUMBA_CACHE_DIR": blocked}
    assert run_python(CALL, PYTHONPATH=toy.parent, **homeless) == "20 compiled"
    assert not list(toy.parent.rglob("*.nbi"))


def test_a_zipped_install_without_a_home(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(sk_bpnet.__file__).parent, tmp_path / "src" / "sk_bpnet", ignore=ignored)
    archive = shutil.make_archive(tmp_path / "install", "zip", tmp_path / "src")
    script = """
        import sk_bpnet
        print(".zip" in sk_bpnet.__file__, *sk_bpnet.Standardizer().fit([[1], [3], [5]]).scale_)
    """
    homeless = {"HOME": os.devnull, "XDG_CACHE_HOME": None, "NUMBA_CACHE_DIR": None}
    assert run_python(script, PYTHONPATH=archive, **homeless) == "True 2.0"


def test_without_the_jit_it_imports_and_refuses_to_fit_by_name():
    script = """
        import sk_bpnet
        for name in sk_bpnet.__all__:
            try:
                getattr(sk_bpnet, name)().fit([[0], [1]], [0, 1])
            except RuntimeError as error:
                print(error)
    """
    said = run_python(script, NUMBA_DISABLE_JIT=1).splitlines()
    assert ["NUMBA_DISABLE_JIT" in line for line in said] == [True] * 3


def test_other_compiled_code_can_share_a_helper_with_a_kernel():
    code = """
        import numpy as np
        from numba import njit
        from sk_bpnet._kernels.jit import kernel
        from sk_bpnet._kernels.simd.matmul import product

        def twice(a, out):
            product(a, a, out, np.False_, 0.0)
            product(a, a, out, np.True_, 0.0)

        a, out = np.ones((2, 16, 32), np.float32)[:, :, :16]
        for compiler in kernel, njit:
            compiler(twice)(a, out)
            print(out[0, 0])
    """
    assert run_python(code).split() == ["32.0", "32.0"]
