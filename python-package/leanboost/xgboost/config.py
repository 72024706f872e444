"""XGBoost's global settings. They lie under the parameters of each call."""

import contextlib
import contextvars
import warnings
from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Any

from .. import _core
from .._settings import canonical, to_settings
from .._types import Settings
from ..dataset import Dataset
from ..errors import InvalidArgumentError

# The two that choose a GPU allocator are kept and have no effect: memory is planned instead.
_DEFAULTS = {"verbosity": 1, "nthread": 0, "use_rmm": False, "use_cuda_async_pool": False}
_PARAMETERS = ("verbosity", "nthread")
_given = contextvars.ContextVar[Mapping[str, Any]]("config", default=MappingProxyType({}))


def get_config() -> dict[str, Any]:
    """Give every setting."""
    return _DEFAULTS | dict(_given.get())


def set_config(**settings: Any) -> None:
    """Change settings, for this thread."""
    for name in settings.keys() - _DEFAULTS:
        raise InvalidArgumentError(f"there is no setting {name!r}; there are {list(_DEFAULTS)}")
    canonical(to_settings({name: settings.get(name) for name in _PARAMETERS}))
    _given.set({**_given.get(), **settings})


@contextlib.contextmanager
def config_context(**settings: Any) -> Iterator[None]:
    """Change settings for the length of a ``with`` block."""
    before = _given.get()
    set_config(**settings)
    try:
        yield
    finally:
        _given.set(before)


def unused_names(names: Iterable[str]) -> list[str]:
    """Warn, as XGBoost does, of the names that mean nothing. A slip for a real one is an error."""
    if unused := [name for name in names if _core.is_unlike_any_parameter(name)]:
        warnings.warn(f"parameters {unused} are not used", stacklevel=4)
    return unused


def xgboost_settings(
    params: Any, dtrain: Any, goes_on: bool = False, custom: bool = False, scores: bool = False
) -> Settings:
    """Give a call's parameters, with the global settings and with XGBoost's own defaults."""
    data = dtrain._handle if isinstance(dtrain, Dataset) else None
    settings = to_settings(_with_config(params))
    if data is not None and any(name == "num_target" for name, _ in settings):
        known = "num_target", str(len(data.labels()))  # which only repeats what the labels say
        settings = [each for each in settings if each != known]
    changes = _core.xgboost_defaults(settings, data, goes_on, custom, scores)
    return _core.merge_settings(settings, changes) if changes else settings


def _with_config(params: Any) -> list[tuple[str, Any]]:
    """Give `params`, after the settings that they do not set under any spelling."""
    own = to_settings(params)
    unused = unused_names(name for name, _ in own)
    own = [(name, value) for name, value in own if name not in unused]
    settings = {name: value for name, value in _given.get().items() if name in _PARAMETERS}
    taken = canonical(own) if settings else {}
    return [*((name, value) for name, value in settings.items() if name not in taken), *own]
