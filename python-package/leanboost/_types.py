"""Names for the types that several modules use."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
# An array, a list, a sparse matrix, a data frame, or an array on a GPU.
TableLike: TypeAlias = Any
# One value per row, or one row of values, in any of the same containers.
ValuesLike: TypeAlias = Any
FilePath: TypeAlias = str | os.PathLike[str]
Parameters: TypeAlias = Mapping[str, Any] | Iterable[tuple[str, Any]]
Settings: TypeAlias = list[tuple[str, str]]
# Set, then metric, then a value per round: in cross-validation, a mean and a deviation.
EvalsLog: TypeAlias = dict[str, dict[str, list[Any]]]
# The core's: the rounds, maximize, the set's name, the metric's, and min_delta.
StoppingRule: TypeAlias = tuple[int, bool | None, str, str, float]
