"""Type aliases shared by the package."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.floating[Any]]
type Indices = NDArray[np.signedinteger[Any]]
type Affinity = str | Callable[[Any, Any], ArrayLike]
type Seed = int | np.random.RandomState | np.random.Generator | None
