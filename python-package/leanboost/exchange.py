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
from ._settings import whole_number
from ._types import FilePath
from .booster import Booster, read_model

Levels: TypeAlias = Mapping[Any, Iterable[Any]]

_LABEL_KINDS = {"b": "boolean", "i": "integer", "u": "integer", "f": "real"}


def from_xgboost(
    model: Any,
    *,
    levels: Levels | None = None,
    missing: float | None = None,
    first_code: int | None = None,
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
    first_code : {0, 1}, optional
        The code of the first of `levels`, where the model does not show it.
    """
    is_estimator = hasattr(model, "get_booster")
    if missing is None and is_estimator:
        missing = getattr(model, "missing", None)
    if is_estimator:
        model = model.get_booster()
    raw = model.save_raw("json") if hasattr(model, "save_raw") else model
    marker = math.nan if missing is None else missing
    options = _core.ImportOptions(_level_texts(levels), [], marker, is_estimator, NO_CLASSES)
    options.first_code = _first_code(first_code)
    return Booster()._around(xgboost_model(read_bytes(raw, "an XGBoost"), options))


def from_lightgbm(
    model: Any, *, levels: Levels | None = None, first_code: int | None = None
) -> Booster:
    """Import a LightGBM model. docs/moving-models.md says what moves and what is refused.

    Parameters
    ----------
    model : lightgbm.Booster, LightGBM estimator, path or bytes
        A file or its bytes are in LightGBM's text format.
    levels : dict, optional
        For each categorical column, by name or position, its labels in the order of their codes.
        The default is those that the model kept from a pandas frame.
    first_code : {0, 1}, optional
        The code of the first of `levels`, where the file does not show it. With 1, as in R, the
        code 0 stands for a missing value.
    """
    classes = _classes_of(model)
    if hasattr(type(model), "booster_"):
        model = model.booster_
    source = model.model_to_string().encode() if hasattr(model, "model_to_string") else model
    text = read_bytes(source, "a LightGBM")
    with reading("a whole LightGBM", ValueError, TypeError, RecursionError):
        lists = json.loads(_core.lightgbm_frame_levels(text)) or []
        labels = [list(map(level_text, each)) for each in lists]
    options = _core.ImportOptions(_level_texts(levels), labels, math.nan, False, classes)
    options.first_code = _first_code(first_code)
    return Booster()._around(warned(*_core.from_lightgbm(text, options)))


def to_xgboost(
    model: Any, path: FilePath | None = None, *, labels: bool = True, sparse: bool | None = None
) -> bytearray:
    """Give a model as XGBoost's JSON, and write it to `path` if there is one: as UBJSON if .ubj.

    `model` is a Booster, an estimator or a model file. ``xgboost.Booster(model_file=...)`` takes
    the result or the path. Treelite, and XGBoost before 3.1, refuse a file that holds the labels
    of categorical columns, so give them one written with ``labels=False``. XGBoost reads a sparse
    matrix's absent cells as missing, so ``sparse=True`` writes a file that sends every missing
    value the way of zero. That is the default for a model that was trained on a sparse matrix. A
    model from a file does not know that, and needs `sparse` if it may have learnt from zeros.
    """
    binary = path is not None and os.fsdecode(path).endswith(".ubj")
    raw = xgboost_bytes(read_model(model), binary, _core.ExportOptions(labels, sparse, True))
    if path is not None:
        _core.save_bytes(raw, encode_path(path))
    return raw


def xgboost_bytes(model: _core.Model, binary: bool, options: _core.ExportOptions) -> bytearray:
    """Give UBJSON if `binary`, and else JSON."""
    if binary:
        return bytearray(_core.to_xgboost_ubjson(model, options))
    document = _core.to_xgboost(model, options)
    return bytearray(json.dumps(document, ensure_ascii=False, separators=(",", ":")), "utf-8")


def xgboost_levels(model: Any) -> dict[str, list[str]]:
    """Give each categorical column's labels, in the order of their codes in :func:`to_xgboost`."""
    fitted = read_model(model)
    columns = zip(_dump.feature_names(fitted), _core.xgboost_levels(fitted, True), strict=True)
    return {name: labels for name, labels in columns if labels}


def _first_code(given: int | None) -> int | None:
    return None if given is None else whole_number(given, "first_code", 2)


def _level_texts(levels: Levels | None) -> list[tuple[str, list[str]]]:
    return [(str(column), list(map(level_text, each))) for column, each in (levels or {}).items()]


def _classes_of(estimator: Any) -> _core.Classes:
    labels = np.asarray(getattr(estimator, "classes_", []))
    kind = _core.LabelKind[_LABEL_KINDS.get(labels.dtype.kind, "text")]
    return _core.Classes(kind, list(map(level_text, labels))) if len(labels) else NO_CLASSES
