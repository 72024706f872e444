"""Models from XGBoost and LightGBM, and models for whatever reads XGBoost's."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from . import _core, _dump
from ._columns import level_text
from ._model_files import NO_CLASSES, encode_path, read_bytes, reading, warned, xgboost_model
from ._types import FilePath
from .booster import Booster, read_model
from .errors import InvalidArgumentError, ModelFormatError

Levels: TypeAlias = Mapping[Any, Iterable[Any]]

_LABEL_KINDS = {"b": "boolean", "i": "integer", "u": "integer", "f": "real"}


def from_xgboost(
    model: Any, *, levels: Levels | None = None, missing: float | None = None
) -> Booster:
    """Import an XGBoost model. docs/moving-models.md says what moves and what is refused.

    Parameters
    ----------
    model : xgboost.Booster, XGBoost estimator, path or bytes
        A file or its bytes may be JSON or UBJSON. An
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
    raw = model.save_raw("json") if hasattr(model, "save_raw") else model
    marker = math.nan if missing is None else missing
    options = _core.ImportOptions(_level_texts(levels), marker, is_estimator, NO_CLASSES)
    return Booster()._around(xgboost_model(read_bytes(raw, "an XGBoost"), options))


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

        raw = read_bytes(model, "a LightGBM")
        # LightGBM can crash on a file that is cut short.
        if b"\nend of trees\n" not in raw.replace(b"\r", b""):
            raise ModelFormatError("this is not a whole LightGBM text model")
        with reading("a LightGBM", ValueError, lightgbm.basic.LightGBMError):
            model = lightgbm.Booster(model_str=raw.decode())
    document = model.dump_model()
    if levels is None:
        levels = _frame_levels(document, model.params)
    options = _core.ImportOptions(_level_texts(levels), math.nan, False, classes)
    return Booster()._around(warned(*_core.from_lightgbm(document, options)))


def to_xgboost(
    model: Any, path: FilePath | None = None, *, labels: bool = True, sparse: bool = False
) -> bytearray:
    """Give a model as XGBoost's JSON, and write it to `path` if there is one: as UBJSON if .ubj.

    `model` is a Booster, an estimator or a model file. ``xgboost.Booster(model_file=...)`` takes
    the result or the path. Treelite refuses a file that holds the labels of categorical columns,
    so give it one written with ``labels=False``. XGBoost reads a sparse matrix's absent cells as
    missing, so ``sparse=True`` writes a file that sends every missing value the way of zero.
    """
    binary = path is not None and os.fsdecode(path).endswith(".ubj")
    raw = xgboost_bytes(read_model(model), binary, labels, sparse)
    if path is not None:
        _core.save_bytes(raw, encode_path(path))
    return raw


def xgboost_bytes(
    model: _core.Model, binary: bool, labels: bool = True, sparse: bool = False
) -> bytearray:
    """Give UBJSON if `binary`, and else JSON."""
    if binary:
        return bytearray(_core.to_xgboost_ubjson(model, labels, sparse))
    document = _core.to_xgboost(model, labels, sparse)
    return bytearray(json.dumps(document, ensure_ascii=False, separators=(",", ":")), "utf-8")


def xgboost_levels(model: Any) -> dict[str, list[str]]:
    """Give each categorical column's labels, in the order of their codes in :func:`to_xgboost`."""
    fitted = read_model(model)
    columns = zip(_dump.feature_names(fitted), _core.xgboost_levels(fitted), strict=True)
    return {name: labels for name, labels in columns if labels}


def _level_texts(levels: Levels | None) -> list[tuple[str, list[str]]]:
    return [(str(column), list(map(level_text, each))) for column, each in (levels or {}).items()]


def _classes_of(estimator: Any) -> _core.Classes:
    labels = np.asarray(getattr(estimator, "classes_", []))
    kind = _core.LabelKind[_LABEL_KINDS.get(labels.dtype.kind, "text")]
    return _core.Classes(kind, list(map(level_text, labels))) if len(labels) else NO_CLASSES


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
