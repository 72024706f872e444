"""What a Booster can do with its model alone: predict, explain and save."""

import json
import os
import re
import textwrap
from collections.abc import Sequence
from typing import Any, TextIO

import numpy as np

from . import _core, _dump
from ._model_files import encode_path
from ._predict import predict
from ._settings import prediction_params, to_params
from ._types import FilePath, TableLike, ValuesLike
from ._uncertainty import UncertaintyMethods
from .dataset import Dataset, by_row, feature_types_of
from .errors import InvalidArgumentError, InvalidStateError

_PREDICT_TYPES = {"value": _core.Output.response, "margin": _core.Output.margin}


class ModelMethods(UncertaintyMethods):
    """The part of :class:`~leanboost.Booster` that only reads. Any threads may share it."""

    _handle: _core.Booster
    _reads_codes = False

    def _model(self) -> _core.Model:
        if (model := self._handle.model()) is None:
            raise InvalidStateError("this Booster has no model yet: train it, or load one")
        return model

    def predict(
        self,
        data: TableLike,
        output_margin: bool = False,
        *,
        pred_leaf: bool = False,
        pred_contribs: bool = False,
        pred_interactions: bool = False,
        approx_contribs: bool = False,
        validate_features: bool = True,
        training: bool = False,
        iteration_range: tuple[int, int] | None = None,
        strict_shape: bool = False,
        base_margin: ValuesLike = None,
        offset: ValuesLike = None,
        device: str | None = None,
    ) -> Any:
        """Predict for a Dataset, or for any table without making one.

        Parameters
        ----------
        data : Dataset, array, sparse matrix, data frame or GPU array
            Named columns are matched by name, and those that the model lacks are ignored.
        output_margin : bool
            Give the sums of the trees, before the objective's link.
        pred_leaf : bool
            Give the leaf that each row reaches in each tree.
        pred_contribs, pred_interactions : bool
            Give exact SHAP values, or their interactions. The last column is the expected margin.
        approx_contribs, training : bool
            Accepted for XGBoost's scripts, if false.
        validate_features : bool
            If false, take columns by position whatever their names.
        iteration_range : (int, int), optional
            Use the rounds from the first number up to the second, where 0 is the end.
        strict_shape : bool
            Keep the axis of outputs when there is only one.
        base_margin : array-like, optional
            Replaces the intercept, unless the model was trained to add the two.
        offset : array-like, optional
            Is added to the intercept. With neither of these, a Dataset's own is used.
        device : str, optional
            Where to run. The default is where `data` lies, whatever trained the model.

        Returns
        -------
        numpy.ndarray or DeviceArray
            Of float64, and on the GPU if `data` is.
        """
        if approx_contribs or training:
            raise InvalidArgumentError("approx_contribs and training are not supported")
        if pred_leaf + pred_contribs + pred_interactions > 1:
            raise InvalidArgumentError("choose one of pred_leaf, pred_contribs, pred_interactions")
        if pred_leaf:
            output = _core.Output.leaf
        elif pred_contribs:
            output = _core.Output.contributions
        elif pred_interactions:
            output = _core.Output.interactions
        else:
            output = _PREDICT_TYPES["margin" if output_margin else "value"]
        plain = not (pred_leaf or pred_contribs or pred_interactions or iteration_range or device)
        if plain and isinstance(data, Dataset) and base_margin is None and offset is None:
            known = self._handle.known_predictions(data._handle, output_margin)
            if known is not None:
                columns = known.reshape(-1, data.num_row())
                return (columns.T if strict_shape else by_row(columns)).copy()
        options = (iteration_range, (base_margin, offset), validate_features, strict_shape)
        return predict(
            self._model(), data, output, self._where(device), *options, codes=self._reads_codes
        )

    def inplace_predict(
        self,
        data: TableLike,
        iteration_range: tuple[int, int] | None = None,
        predict_type: str = "value",
        missing: float | None = None,
        validate_features: bool = True,
        base_margin: ValuesLike = None,
        strict_shape: bool = False,
        device: str | None = None,
        *,
        offset: ValuesLike = None,
    ) -> Any:
        """Do as :meth:`predict` does, for `predict_type` ``"value"`` or ``"margin"``.

        `missing` replaces the value that the model was trained to read as missing.
        """
        if predict_type not in _PREDICT_TYPES:
            raise InvalidArgumentError(f"predict_type is 'value' or 'margin', not {predict_type!r}")
        output = _PREDICT_TYPES[predict_type]
        options = (iteration_range, (base_margin, offset), validate_features, strict_shape, missing)
        return predict(
            self._model(), data, output, self._where(device), *options, codes=self._reads_codes
        )

    def __repr__(self) -> str:
        if (model := self._handle.model()) is None:
            return "Booster with no model"
        params = ", ".join(f"{name}={value!r}" for name, value in self.params.items())
        lines = [f"Booster of {model.rounds} rounds, with {params}"]
        lines.append(f"Features: {model.schema.columns}")
        if labels := model.classes.labels:
            lines.append(f"Classes: {textwrap.shorten(', '.join(labels), 70, placeholder=' ...')}")
        if model.best_score is not None:
            lines.append(f"Best score: {model.best_score:.6g}, at round {model.best_round}")
        return "\n".join(lines)

    def num_features(self) -> int:
        """Give the number of columns that the model reads."""
        return self._model().schema.columns

    @property
    def params(self) -> dict[str, Any]:
        """The parameters, given or chosen, that shaped the model and are not at their defaults."""
        return to_params(self._model().settings)

    @property
    def feature_types(self) -> list[str]:
        """``"c"`` or ``"float"`` for each column."""
        return feature_types_of(self._model().schema)

    def get_score(self, fmap: FilePath = "", importance_type: str = "weight") -> dict[str, float]:
        """Give the importance of each column that some split uses.

        Parameters
        ----------
        fmap : path, optional
            A feature map, here and in the dumps: a line of number, name and type for each column.
        importance_type : {"weight", "gain", "cover", "total_gain", "total_cover"}
            The number of its splits, or their mean or total gain or cover.
        """
        model = self._named_by(fmap)
        columns: Sequence[Any] = (
            _dump.feature_names(model),
            model.importance(importance_type),
            model.importance("weight"),
        )
        return {name: score for name, score, splits in zip(*columns, strict=True) if splits}

    def get_fscore(self, fmap: FilePath = "") -> dict[str, float]:
        """Give the number of splits on each column that has any."""
        return self.get_score(fmap)

    def get_split_value_histogram(
        self, feature: str, fmap: FilePath = "", bins: int | None = None, as_pandas: bool = True
    ) -> Any:
        """Count a column's thresholds in at most `bins` bins, each named by its upper edge."""
        model = self._named_by(fmap)
        names = _dump.feature_names(model)
        nodes = (node for tree in _dump.trees_of(model) for node in tree if not node.is_leaf)
        values = np.array([node.threshold for node in nodes if node.subject(names) == feature])
        values = values[np.isfinite(values)]
        distinct = len(np.unique(values))
        counts, edges = np.histogram(
            values, max(1, distinct if bins is None else min(bins, distinct))
        )
        table = np.column_stack([edges[1:], counts])[counts > 0]
        if not as_pandas:
            return table
        import pandas as pd

        return pd.DataFrame(table, columns=["SplitValue", "Count"])

    def trees_to_dataframe(self, fmap: FilePath = "") -> Any:
        """Give a pandas frame with a row per node. A leaf's value is in the column ``Gain``."""
        return _dump.data_frame(self._named_by(fmap))

    def get_dump(
        self, fmap: FilePath = "", with_stats: bool = False, dump_format: str = "text"
    ) -> list[str]:
        """Describe each tree as ``"text"`` or ``"json"``, with gain and cover if `with_stats`."""
        return _dump.dump(self._named_by(fmap), with_stats, dump_format)

    def dump_model(
        self,
        fout: FilePath | TextIO,
        fmap: FilePath = "",
        with_stats: bool = False,
        dump_format: str = "text",
    ) -> None:
        """Write :meth:`get_dump` to a path or an open file. It cannot be loaded again."""
        trees = self.get_dump(fmap, with_stats, dump_format)
        if dump_format == "json":
            text = "[\n" + ",\n".join(trees) + "\n]\n"
        else:
            text = "".join(f"booster[{i}]:\n{tree}" for i, tree in enumerate(trees))
        if isinstance(fout, str | os.PathLike):
            _core.save_bytes(text.encode(), encode_path(fout))
        else:
            fout.write(text)

    def save_model(self, fname: FilePath) -> None:
        """Write the model atomically, in leanboost's format whatever the file is called."""
        self._model().save(encode_path(fname))

    def save_raw(self, raw_format: str | None = None) -> bytearray:
        """Give the bytes that :meth:`save_model` writes. There is only one `raw_format`."""
        return bytearray(self._model().to_bytes())

    def save_config(self) -> str:
        """Give the parameters that were set, as a flat JSON object of text values."""
        return json.dumps(dict(self._model().settings) | dict(self._handle.given()))

    def _named_by(self, fmap: FilePath) -> _core.Model:
        model = self._model()
        if not fmap:
            return model
        names = _dump.feature_names(model)
        with open(fmap, encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                found = re.fullmatch(r"\s*(\d+)\s+(.*\S)\s+\S+\s*", line)
                if found and int(found[1]) < len(names):
                    names[int(found[1])] = found[2]
                elif line.strip():
                    raise InvalidArgumentError(
                        f"line {number} of fmap is not a number below {len(names)}, name and type"
                    )
        return model.with_names(names)

    def _model_and_params(self) -> tuple[_core.Model, _core.Params]:
        return self._model(), self._where(None)

    def _where(self, device: str | None) -> _core.Params:
        return prediction_params(device, tuple(self._handle.given()))
