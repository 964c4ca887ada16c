"""Runs scripts in a process of their own."""

import os
import subprocess
import sys

import pytest

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

START = """
import os, psutil, numpy as np, affinityprop as ap
X = np.random.default_rng(0).normal(size=(1500, 2))
threads = lambda: psutil.Process().num_threads()
"""


def output_of(script, start=START, **variables):
    """Runs in a new interpreter, where `X` has points and `threads()` counts the process's."""
    environment = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    command = [sys.executable, "-c", start + script]
    return subprocess.check_output(command, env=environment | variables, text=True, timeout=300)
