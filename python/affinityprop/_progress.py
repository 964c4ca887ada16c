"""Progress bars and the caller's callback."""

from collections.abc import Callable
from typing import Any

lazy from tqdm.auto import tqdm

from . import _core


class Reporter:
    """Shows one bar at a time if `verbose`, and passes each iteration on to `callback`."""

    def __init__(self, verbose: bool, callback: Callable[[_core.Progress], object] | None) -> None:
        self._verbose = verbose
        self._callback = callback
        self._bar: Any = None

    @property
    def on_tick(self) -> Callable[[], None] | None:
        return self._refresh if self._verbose else None

    @property
    def on_phase(self) -> Callable[[str], None] | None:
        return self.begin if self._verbose else None

    @property
    def on_iteration(self) -> Callable[[_core.Progress], bool] | None:
        return self._report if self._verbose or self._callback else None

    def begin(self, phase: str) -> None:
        if self._verbose:
            self.close()
            layout = None if phase == "messages" else "{desc}: {elapsed}"
            self._bar = tqdm(desc=phase, bar_format=layout)

    def close(self) -> None:
        bar, self._bar = self._bar, None
        if bar is not None:
            bar.close()

    def _refresh(self) -> None:
        if self._bar is not None:
            self._bar.refresh()

    def _report(self, progress: _core.Progress) -> bool:
        if self._bar is not None:
            stable = f"{progress.stable}/{progress.window}"
            self._bar.set_postfix(clusters=progress.n_exemplars, stable=stable, refresh=False)
            self._bar.update()
        return bool(self._callback and self._callback(progress))
