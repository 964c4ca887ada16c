"""What the benchmark scripts share: data, timing and tables."""

import argparse
import multiprocessing
import resource
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

# The peers run with the settings that "auto" starts from.
SKLEARN_SETTINGS = {"damping": 0.9, "convergence_iter": 100, "max_iter": 2000, "random_state": 0}


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, help="a folder of public data sets, as NAME.npz")
    return arguments


def embeddings(n: int, dimensions: int = 384, seed: int = 0) -> np.ndarray:
    """Unit float32 vectors like a sentence model's: overlapping topics, a decaying spectrum."""
    generator = np.random.default_rng(seed)
    spectrum = (1 + np.arange(dimensions, dtype=np.float32)) ** -0.5
    topics = generator.standard_normal((n // 50, dimensions), np.float32)
    points = generator.standard_normal((n, dimensions), np.float32)
    points += topics[generator.integers(len(topics), size=n)]
    points *= spectrum
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points


def planar(n: int, seed: int = 0) -> np.ndarray:
    """A hundred overlapping blobs of different widths."""
    generator = np.random.default_rng(seed)
    blob = generator.integers(100, size=n)
    centres, widths = generator.uniform(0, 100, (100, 2)), generator.uniform(1, 4, (100, 1))
    return centres[blob] + widths[blob] * generator.standard_normal((n, 2))


def points(name: str, folder: Path | None) -> np.ndarray:
    """The set "digits", "embeddings:N", "planar:N", or the X of NAME.npz in `folder`."""
    kind, _, size = name.partition(":")
    if kind == "digits":
        return load_digits().data
    if size:
        return {"embeddings": embeddings, "planar": planar}[kind](int(size))
    if folder is None:
        raise SystemExit(f"{name} needs --data")
    return np.load(folder / f"{name}.npz")["X"]


def timed[T](call: Callable[[], T], repeats: int = 5, patience: float = 3.0) -> tuple[float, T]:
    """The best time of up to `repeats` calls, stopping after `patience` seconds, and the result."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < patience:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def _measure[T](prepare: Callable[..., Callable[[], T]], *arguments: Any) -> tuple[float, float, T]:
    warnings.simplefilter("ignore")
    call = prepare(*arguments)
    time.sleep(0.3)  # BLAS threads spin for a while after their last job.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak to what is in use now.
    before = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    seconds, result = timed(call)
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    return seconds, peak - before, result


def measured[T](prepare: Callable[..., Callable[[], T]], *arguments: Any) -> tuple[float, float, T]:
    """Seconds, peak bytes beyond the input, and the result of `prepare(*arguments)()`.

    It runs in a fresh process, on Linux.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, prepare, *arguments).result()


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, a row as soon as it is known."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
