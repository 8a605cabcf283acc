"""Describe the machine that a benchmark runs on."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_info

from sk_bpnet._kernels.simd.lanes import BYTES


def describe(*packages):
    cpuinfo = Path("/proc/cpuinfo")
    named = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    processor = named[1] if named else platform.processor()
    libraries = [info for info in threadpool_info() if info["user_api"] == "blas"]
    blas = {f"{info['internal_api']} with {info.get('architecture')} kernels" for info in libraries}
    versions = ", ".join(f"{name} {version(name)}" for name in ("scikit-learn", "numba", *packages))
    return (
        f"{processor}, {os.cpu_count()} cores; our kernels in {8 * BYTES}-bit vectors; "
        f"{', '.join(sorted(blas))}; "
        f"Python {platform.python_version()}, {versions}"
    )


def print_table(header, rows):
    """Print Markdown, row by row as the results come."""
    print("\n| " + " | ".join(header) + " |\n|" + " --- |" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
