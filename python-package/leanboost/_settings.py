"""Writes Python's parameter values as the text that the core parses."""

import contextlib
import functools
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _core
from ._targets import class_text
from ._types import Parameters, Settings
from .errors import InvalidArgumentError


def to_settings(params: Parameters | None) -> Settings:
    """Convert parameters, leaving out those that are None."""
    pairs = params.items() if isinstance(params, Mapping) else params or ()
    return [(str(name), _text(name, value)) for name, value in pairs if value is not None]


def by_name(weights: Any, names: Sequence[str] | None) -> Any:
    """Tie the weights of a table's columns to those columns' names, if there are any."""
    if weights is None or not names or _has_keys(weights) or np.shape(weights) != (len(names),):
        return weights
    return dict(zip(names, weights, strict=True))


def in_order(weights: Any, names: Sequence[str] | None) -> Any:
    """Give the weights of a table's columns in those columns' order."""
    if not _has_keys(weights):
        return weights
    named = {str(key): each for key, each in weights.items()}
    if set(named) != set(names or ()):
        raise InvalidArgumentError("feature_weights must name every column once, and no other")
    return [named[name] for name in names or ()]


def canonical(settings: Settings) -> dict[str, str]:
    """Check the settings, and give them under the core's own names."""
    return dict(_core.Params(settings).given)


def to_params(settings: Settings) -> dict[str, Any]:
    """Convert back, giving numbers and flags their Python types. Lists stay text."""

    def value(text: str) -> Any:
        for number in (int, float):
            with contextlib.suppress(ValueError):
                return number(text)
        return {"true": True, "false": False}.get(text, text)

    return {name: value(text) for name, text in settings}


def round_count(given: object, argument: str) -> int | None:
    """Check a number of rounds, where None leaves the choice to the core."""
    return None if given is None else whole_number(given, argument, 2**32)


def whole_number(given: object, argument: str, bound: int = 2**63) -> int:
    """Check an argument that counts something."""
    if not isinstance(given, numbers.Integral) or not 0 <= int(given) < bound:
        raise InvalidArgumentError(
            f"{argument} must be a whole number from 0 to {bound - 1}, not {given!r}"
        )
    return int(given)


@functools.lru_cache(maxsize=64)
def prediction_params(device: str | None, params: tuple[tuple[str, Any], ...]) -> _core.Params:
    """Parse where and how to predict. It costs more than predicting a row, hence the cache."""
    limits = dict(_core.resource_settings(to_settings(params)))
    # Where a model was trained says nothing of where its input lies.
    return _core.Params(to_settings({**limits, "device": device}))


def draw_seed(source: np.random.RandomState | np.random.Generator) -> int:
    """Draw the seed that a generator stands for."""
    draw = source.randint if isinstance(source, np.random.RandomState) else source.integers
    return int(draw(2**31 - 1))


def _has_keys(value: Any) -> bool:
    """Recognise a dict, or a pandas Series whose index says more than the order."""
    if isinstance(value, Mapping):
        return True
    return hasattr(value, "keys") and list(value.keys()) != list(range(len(value)))


def _text(name: str, value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        return repr(float(value))
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return str(draw_seed(value))
    by_class = name == "class_weight" and hasattr(value, "items")
    by_column = name in ("feature_weights", "monotone_constraints") and _has_keys(value)
    if isinstance(value, Mapping) or by_class or by_column:
        spelt = class_text if name == "class_weight" else str
        return _text(name, [f"{spelt(key)}:{_text(name, each)}" for key, each in value.items()])
    if isinstance(value, Iterable):
        return "[" + ",".join(_item(name, each) for each in value) + "]"
    raise InvalidArgumentError(f"parameter {name} cannot be a {type(value).__name__}")


def _item(name: str, value: Any) -> str:
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return _text(name, value)
