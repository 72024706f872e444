"""Importing this lets skl2onnx convert the estimators, alone or in a Pipeline.

The graph reads a matrix of numbers, so categories must be encoded by an earlier step.
"""

import collections
import math
from typing import Any

import numpy as np
from skl2onnx import update_registered_converter
from skl2onnx.algebra import onnx_ops as ops
from skl2onnx.common.data_types import FloatTensorType
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes

from . import _core, _dump
from .errors import InvalidArgumentError
from .sklearn import LeanBoostClassifier, LeanBoostRegressor
from .xgboost import XGBClassifier, XGBRegressor, XGBRFClassifier, XGBRFRegressor

_LINKS = {
    _core.Link.identity: ops.OnnxIdentity,
    _core.Link.sigmoid: ops.OnnxSigmoid,
    _core.Link.exponential: ops.OnnxExp,
    _core.Link.softmax: ops.OnnxSoftmax,
}


def _check(model: _core.Model, inputs: list[Any]) -> None:
    was_sparse = model.schema.was_sparse  # a model from a file does not know
    follows_a_step = any(not each.is_root for each in inputs)
    too_fine = _core.why_floats_fall_short(model)
    faults = {
        "it has no trees": model.rounds == 0,
        "it has categorical columns, ordered or not": any(_core.xgboost_levels(model, False))
        or any(model.schema.categorical),
        too_fine: too_fine is not None,
        "it reads a sparse matrix's absent cells as missing, and the graph would read zeros. Make "
        "the earlier steps give dense output, or set absent_is_missing=False": (
            model.schema.absent_is_missing
            and (follows_a_step if was_sparse is None else was_sparse)
        ),
        "its leaves are linear": dict(model.settings).get("linear_tree") == "true",
        "it needs a base_margin or an offset": model.needs_base_margin,
        f"it reads {model.schema.missing} as missing": not math.isnan(model.schema.missing),
        f"its objective is {model.objective}": model.link not in _LINKS
        and not (model.link == _core.Link.sorted and model.outputs == 1),
        "its input is not one tensor of floats": len(inputs) != 1
        or not isinstance(inputs[0].type, FloatTensorType),
    }
    for fault, found in faults.items():
        if found:
            raise InvalidArgumentError(f"cannot convert the model to ONNX: {fault}")


def _ensemble(model: _core.Model) -> dict[str, list[Any]]:
    fields: dict[str, list[Any]] = collections.defaultdict(list)

    def add(prefix: str, **values: Any) -> None:
        for name, value in values.items():
            fields[f"{prefix}_{name}"].append(value)

    for node in (node for tree in _dump.trees_of(model) for node in tree):
        add(
            "nodes",
            treeids=node.tree,
            nodeids=node.node,
            featureids=max(node.feature, 0),
            modes="LEAF" if node.is_leaf else "BRANCH_LT",
            values=0.0 if node.is_leaf else _core.float_at_or_above(node.threshold),
            truenodeids=max(node.left, 0),
            falsenodeids=max(node.right, 0),
            missing_value_tracks_true=int(not node.is_leaf and node.missing == node.left),
        )
        own = node.tree // model.trees_per_output % model.outputs
        values = enumerate(node.values) if model.vector_leaves else [(own, node.value)]
        for output, value in values if node.is_leaf else ():
            add("target", treeids=node.tree, nodeids=node.node, ids=output, weights=value)
    return fields


def _response(operator: Any, container: Any, link: Any = None) -> Any:
    model = operator.raw_operator.get_booster()._model()
    _check(model, operator.inputs)
    margins = ops.OnnxTreeEnsembleRegressor_1(
        operator.inputs[0],
        n_targets=model.outputs,
        base_values=model.intercept,
        op_version=1,
        **_ensemble(model),
    )
    link = link or _LINKS.get(model.link, ops.OnnxIdentity)
    return link(margins, op_version=container.target_opset)


def _emit(scope: Any, operator: Any, container: Any, *results: Any) -> None:
    for result, output in zip(results, operator.outputs, strict=True):
        named = ops.OnnxIdentity(result, op_version=container.target_opset, output_names=[output])
        named.add_to(scope, container)


def _regressor_shape(operator: Any) -> None:
    outputs = operator.raw_operator.get_booster()._model().outputs
    operator.outputs[0].type = FloatTensorType([operator.inputs[0].get_first_dimension(), outputs])


def _convert_regressor(scope: Any, operator: Any, container: Any) -> None:
    if operator.raw_operator.get_booster()._model().objective == "multi:softmax":
        raise InvalidArgumentError(
            "cannot convert a regressor of classes to ONNX: use a classifier"
        )
    _emit(scope, operator, container, _response(operator, container))


def _convert_classifier(scope: Any, operator: Any, container: Any) -> None:
    estimator, version = operator.raw_operator, {"op_version": container.target_opset}
    model = estimator.get_booster()._model()
    if model.outputs > 1 and not _core.has_rival_classes(model):
        raise InvalidArgumentError(
            "cannot convert the model to ONNX: it has several labels a row, or a sigmoid per class"
        )
    chances = _response(operator, container, ops.OnnxSigmoid if model.outputs == 1 else None)
    if model.outputs == 1:
        others = ops.OnnxSub(np.ones(1, np.float32), chances, **version)
        chances = ops.OnnxConcat(others, chances, axis=1, **version)
    classes = estimator.classes_
    classes = classes.astype(np.int64 if classes.dtype.kind in "biuf" else str)
    likeliest = ops.OnnxArgMax(chances, axis=1, keepdims=0, **version)
    _emit(scope, operator, container, ops.OnnxGather(classes, likeliest, **version), chances)


for _kind in LeanBoostRegressor, XGBRegressor, XGBRFRegressor:
    update_registered_converter(_kind, f"Lb{_kind.__name__}", _regressor_shape, _convert_regressor)
for _classifier in LeanBoostClassifier, XGBClassifier, XGBRFClassifier:
    update_registered_converter(
        _classifier,
        f"Lb{_classifier.__name__}",
        calculate_linear_classifier_output_shapes,
        _convert_classifier,
        options={"zipmap": [True, False, "columns"], "nocl": [True, False]},
    )
