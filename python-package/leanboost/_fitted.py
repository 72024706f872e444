"""What a Booster can do with its model alone: predict, explain and save."""

import json
import os
from collections.abc import Sequence
from typing import Any, TextIO

from . import _core, _dump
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
        return predict(self._model(), data, output, self._where(device), *options)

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
        return predict(self._model(), data, output, self._where(device), *options)

    def __str__(self) -> str:
        try:
            params = ", ".join(f"{name}={value!r}" for name, value in self.params.items())
        except InvalidStateError:
            return "Booster with no model"
        return f"Booster of {self._model().rounds} rounds, with {params}"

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

    def get_score(self, fmap: str = "", importance_type: str = "weight") -> dict[str, float]:
        """Give the importance of each column that some split uses.

        Parameters
        ----------
        fmap : str
            Must be empty, here and in the dumps: set ``feature_names`` instead.
        importance_type : {"weight", "gain", "cover", "total_gain", "total_cover"}
            The number of its splits, or their mean or total gain or cover.
        """
        _refuse_feature_map(fmap)
        model = self._model()
        columns: Sequence[Any] = (
            _dump.feature_names(model),
            model.importance(importance_type),
            model.importance("weight"),
        )
        return {name: score for name, score, splits in zip(*columns, strict=True) if splits}

    def get_fscore(self, fmap: str = "") -> dict[str, float]:
        """Give the number of splits on each column that has any."""
        return self.get_score(fmap)

    def trees_to_dataframe(self, fmap: str = "") -> Any:
        """Give a pandas frame with a row per node. A leaf's value is in the column ``Gain``."""
        _refuse_feature_map(fmap)
        return _dump.data_frame(self._model())

    def get_dump(
        self, fmap: str = "", with_stats: bool = False, dump_format: str = "text"
    ) -> list[str]:
        """Describe each tree as ``"text"`` or ``"json"``, with gain and cover if `with_stats`."""
        _refuse_feature_map(fmap)
        return _dump.dump(self._model(), with_stats, dump_format)

    def dump_model(
        self,
        fout: FilePath | TextIO,
        fmap: str = "",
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
            with open(fout, "w", encoding="utf-8") as file:
                file.write(text)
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

    def _model_and_params(self) -> tuple[_core.Model, _core.Params]:
        return self._model(), self._where(None)

    def _where(self, device: str | None) -> _core.Params:
        return prediction_params(device, tuple(self._handle.given()))


def _refuse_feature_map(fmap: str) -> None:
    if fmap:
        raise InvalidArgumentError("fmap is not supported: set the Booster's feature_names instead")


def encode_path(path: FilePath) -> bytes:
    """Give a path as the operating system takes it."""
    encoded = os.fsencode(os.path.expanduser(path))
    if b"\0" in encoded:
        raise InvalidArgumentError("a path cannot hold a null byte")
    return encoded
