"""Progress bars and the caller's callback."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from . import _core


class Reporter:
    """Shows one bar at a time if `verbose`, and passes each iteration on to `callback`."""

    def __init__(self, verbose: bool, callback: Callable[[_core.Progress], object] | None) -> None:
        self._verbose = verbose
        self._callback = callback
        self._bar: Any = None
        self.stopped = False

    @property
    def on_tick(self) -> Callable[[], None] | None:
        return self._refresh if self._verbose else None

    @property
    def on_iteration(self) -> Callable[[_core.Progress], bool] | None:
        return self._report if self._verbose or self._callback else None

    @contextmanager
    def phase(self, name: str, *, counts_iterations: bool = False) -> Iterator[None]:
        if not self._verbose:
            yield
            return
        from tqdm.auto import tqdm

        layout = None if counts_iterations else "{desc}: {elapsed}"
        with tqdm(desc=name, bar_format=layout) as self._bar:
            yield
        self._bar = None

    def _refresh(self) -> None:
        if self._bar is not None:
            self._bar.refresh()

    def _report(self, progress: _core.Progress) -> bool:
        if self._bar is not None:
            stable = f"{progress.stable}/{progress.window}"
            self._bar.set_postfix(clusters=progress.n_exemplars, stable=stable, refresh=False)
            self._bar.update()
        self.stopped = bool(self._callback and self._callback(progress))
        return self.stopped
