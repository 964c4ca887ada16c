"""Type aliases shared by the package."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.signedinteger[Any]]
Affinity: TypeAlias = str | Callable[[Any, Any], ArrayLike]
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
