"""Models from XGBoost and LightGBM, and models for whatever reads XGBoost's."""

import contextlib
import json
import math
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from . import _core, _dump
from ._columns import level_text
from ._fitted import encode_path
from ._types import FilePath
from .booster import Booster, read_model
from .errors import FileError, InvalidArgumentError, ModelFormatError

Levels: TypeAlias = Mapping[Any, Iterable[Any]]

_NO_CLASSES = _core.Classes(_core.LabelKind.integer, [])
_LABEL_KINDS = {"b": "boolean", "i": "integer", "u": "integer", "f": "real"}
_UBJSON_LENGTHS = tuple(b"{" + bytes([marker]) for marker in b"iUIlL")


def from_xgboost(
    model: Any, *, levels: Levels | None = None, missing: float | None = None
) -> Booster:
    """Import an XGBoost model. docs/moving-models.md says what moves and what is refused.

    Parameters
    ----------
    model : xgboost.Booster, XGBoost estimator, path or bytes
        A file or its bytes may be JSON, or UBJSON, which needs xgboost to be installed. An
        estimator that stopped early gives the rounds that it predicts with.
    levels : dict, optional
        For a categorical column, by name or position, its labels in the order of their codes.
        These replace any that the model holds.
    missing : float, optional
        A value to read as missing. The default is an estimator's own, or NaN.
    """
    is_estimator = hasattr(model, "get_booster")
    if missing is None and is_estimator:
        missing = getattr(model, "missing", None)
    if is_estimator:
        model = model.get_booster()
    raw = model.save_raw("json") if hasattr(model, "save_raw") else _read(model, "an XGBoost")
    if raw.startswith(_UBJSON_LENGTHS):
        import xgboost

        with _reading("an XGBoost", ValueError):
            raw = xgboost.Booster(model_file=bytearray(raw)).save_raw("json")
    with _reading("an XGBoost JSON or UBJSON", ValueError, RecursionError):
        document = json.loads(raw)
    marker = math.nan if missing is None else missing
    options = _core.ImportOptions(_level_texts(levels), marker, is_estimator, _NO_CLASSES)
    return _booster_of(*_core.from_xgboost(document, options))


def from_lightgbm(model: Any, *, levels: Levels | None = None) -> Booster:
    """Import a LightGBM model. docs/moving-models.md says what moves and what is refused.

    Parameters
    ----------
    model : lightgbm.Booster, LightGBM estimator, path or bytes
        A file or its bytes are in LightGBM's text format, and need lightgbm to be installed.
    levels : dict, optional
        For each categorical column, by name or position, its labels in the order of their codes.
        The default is those that the model kept from a pandas frame.
    """
    classes = _classes_of(model)
    if hasattr(type(model), "booster_"):
        model = model.booster_
    if not hasattr(model, "pandas_categorical"):
        import lightgbm

        raw = _read(model, "a LightGBM")
        # LightGBM can crash on a file that is cut short.
        if b"\nend of trees\n" not in raw.replace(b"\r", b""):
            raise ModelFormatError("this is not a whole LightGBM text model")
        with _reading("a LightGBM", ValueError, lightgbm.basic.LightGBMError):
            model = lightgbm.Booster(model_str=raw.decode())
    document = model.dump_model()
    if levels is None:
        levels = _frame_levels(document, model.params)
    options = _core.ImportOptions(_level_texts(levels), math.nan, False, classes)
    return _booster_of(*_core.from_lightgbm(document, options))


def to_xgboost(
    model: Any, path: FilePath | None = None, *, labels: bool = True, sparse: bool = False
) -> bytearray:
    """Give a model as XGBoost's JSON, and write it to `path` if there is one.

    `model` is a Booster, an estimator or a model file. ``xgboost.Booster(model_file=...)`` takes
    the result or the path. Treelite refuses a file that holds the labels of categorical columns,
    so give it one written with ``labels=False``. XGBoost reads a sparse matrix's absent cells as
    missing, so ``sparse=True`` writes a file that sends every missing value the way of zero.
    """
    document = _core.to_xgboost(read_model(model), labels, sparse)
    raw = bytearray(json.dumps(document, ensure_ascii=False, separators=(",", ":")), "utf-8")
    if path is not None:
        _core.save_bytes(raw, encode_path(path))
    return raw


def xgboost_levels(model: Any) -> dict[str, list[str]]:
    """Give each categorical column's labels, in the order of their codes in :func:`to_xgboost`."""
    fitted = read_model(model)
    columns = zip(_dump.feature_names(fitted), _core.xgboost_levels(fitted), strict=True)
    return {name: labels for name, labels in columns if labels}


@contextlib.contextmanager
def _reading(kind: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        reason = str(error).partition("\n")[0]
        raise ModelFormatError(f"this is not {kind} model: {reason}") from None


def _read(source: Any, kind: str) -> bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if not isinstance(source, str | os.PathLike):
        found = f"{type(source).__module__}.{type(source).__name__}"
        raise InvalidArgumentError(f"expected {kind} model, its path or its bytes, not a {found}")
    file = Path(os.fsdecode(encode_path(source)))
    try:
        return file.read_bytes()
    except OSError as error:
        raise FileError(f'cannot read the model file "{file}": {error.strerror}') from None


def _level_texts(levels: Levels | None) -> list[tuple[str, list[str]]]:
    return [(str(column), list(map(level_text, each))) for column, each in (levels or {}).items()]


def _classes_of(estimator: Any) -> _core.Classes:
    labels = np.asarray(getattr(estimator, "classes_", []))
    kind = _core.LabelKind[_LABEL_KINDS.get(labels.dtype.kind, "text")]
    return _core.Classes(kind, list(map(level_text, labels))) if len(labels) else _NO_CLASSES


def _frame_levels(document: dict[str, Any], params: dict[str, Any]) -> Levels:
    """Match the labels of a frame's categories to columns, which LightGBM does not record."""
    labels, names = document["pandas_categorical"], document["feature_names"]
    if not labels:
        return {}
    marked = params.get("categorical_column", params.get("categorical_feature"))
    columns = {each for each in marked if isinstance(each, int)} if type(marked) is list else set()
    columns |= {names.index(name) for name, of in document["feature_infos"].items() if of["values"]}
    if len(columns) != len(labels):
        raise InvalidArgumentError(
            f"cannot import the model: it has {len(labels)} lists of labels for {len(columns)} "
            "categorical columns. Give the labels of every column of dtype category in 'levels'"
        )
    levels = dict(zip(sorted(columns), labels, strict=True))
    infos = {names.index(name): info for name, info in document["feature_infos"].items()}
    for column, own in levels.items():
        if column in infos and _belong_elsewhere(own, column, infos):
            raise InvalidArgumentError(
                f"cannot import the model: the labels that it kept do not fit the categorical "
                f"column '{names[column]}'. Give the labels of every column of dtype category in "
                "'levels'"
            )
    return levels


def _belong_elsewhere(labels: list[Any], column: int, infos: dict[int, dict[str, Any]]) -> bool:
    """Whether a column is of marked integers, and the labels are those of an ordered category."""
    last, highest = len(labels) - 1, infos[column]["max_value"]
    ranges = [
        (info["min_value"], info["max_value"]) for info in infos.values() if not info["values"]
    ]
    return bool(highest > last or (highest < last and (0, last) in ranges))


def _booster_of(model: _core.Model, warning: str) -> Booster:
    if warning:
        warnings.warn(warning, stacklevel=3)
    return Booster()._around(model)
