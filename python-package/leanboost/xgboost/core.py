"""A Booster that reads and writes XGBoost's files."""

import contextlib
import dataclasses
import json
import math
from collections.abc import Sequence
from typing import Any

from .. import _core, _dump, booster
from .._model_files import encode_path
from .._types import EvalsLog, FilePath, Parameters, TableLike
from ..callback import TrainingCallback
from ..cross_validation import FoldModels
from ..dataset import Dataset
from ..errors import InvalidArgumentError
from ..errors import LeanBoostError as XGBoostError
from ..exchange import xgboost_bytes
from .config import xgboost_settings
from .data import DataIter, DMatrix, ExtMemQuantileDMatrix, QuantileDMatrix, as_columns

__all__ = [
    "Booster",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "XGBoostError",
]


@dataclasses.dataclass(frozen=True)
class Categories:
    """Each column's levels as text, in the order of their codes."""

    names: list[str]
    levels: list[list[str]]

    def empty(self) -> bool:
        """Whether no column has any."""
        return not any(self.levels)

    def to_arrow(self) -> list[tuple[str, Any]]:
        """Give each column's name, with an Arrow array or else None."""
        import pyarrow as pa

        arrays = (pa.array(each) if each else None for each in self.levels)
        return list(zip(self.names, arrays, strict=True))


class Booster(booster.Booster):
    """A :class:`leanboost.Booster` with XGBoost's file formats and layout of settings."""

    _declared_types: Sequence[str | None] | None = None
    _reads_codes = True

    def __init__(
        self,
        params: Parameters | None = None,
        cache: Dataset | Sequence[Dataset] | None = None,
        model_file: "booster.ModelSource | None" = None,
    ) -> None:
        first = next(iter(cache), None) if isinstance(cache, Sequence) else cache
        if params or first is not None:
            params = xgboost_settings(params, first, goes_on=model_file is not None)
        super().__init__(params, cache, model_file)

    @property
    def feature_types(self) -> list[str]:
        """Each column's type: as it was declared for training, or else ``"c"`` or ``"float"``."""
        found = super().feature_types
        return [own or each for own, each in zip(self._declared_types or found, found, strict=True)]

    @feature_types.setter
    def feature_types(self, types: Sequence[str | None] | None) -> None:
        categorical = self._model().schema.categorical
        if types is not None and [each == "c" for each in types] != categorical:
            raise InvalidArgumentError(
                'feature_types needs an item for each column, and "c" for just those that were '
                "categorical in training"
            )
        self._declared_types = types

    @property
    def best_iteration(self) -> int:
        """The best round, from 0. It exists after early stopping, or once it is set."""
        return super().best_iteration

    @best_iteration.setter
    def best_iteration(self, value: int) -> None:
        self.set_attr(best_iteration=value)

    @property
    def best_score(self) -> float:
        """The score of the best round, likewise."""
        return super().best_score

    @best_score.setter
    def best_score(self, value: float) -> None:
        self.set_attr(best_score=value)

    def inplace_predict(self, data: TableLike, *more: Any, **options: Any) -> Any:
        """Predict without a DMatrix. Only NaN is missing, unless `missing` is given."""
        if len(more) < 3:
            options.setdefault("missing", math.nan)
        return super().inplace_predict(as_columns(data), *more, **options)

    def predict(
        self, data: TableLike, output_margin: bool = False, *, ntree_limit: int = 0, **options: Any
    ) -> Any:
        """Predict. `ntree_limit` is the older way to use the first trees of each output alone."""
        if ntree_limit:
            options["iteration_range"] = 0, ntree_limit // self._model().trees_per_output
        return super().predict(data, output_margin, **options)

    @property
    def best_ntree_limit(self) -> int:
        """The `ntree_limit` of the best round."""
        return (self.best_iteration + 1) * self._model().trees_per_output

    def get_categories(self, export_to_arrow: bool = False) -> Categories:
        """Give the levels of each column."""
        model = self._model()
        return Categories(_dump.feature_names(model), _core.xgboost_levels(model, False))

    def save_model(self, fname: FilePath) -> None:
        """Write XGBoost's JSON to a .json file, leanboost's format to a .lbm, or else UBJSON."""
        path = encode_path(fname)
        _core.save_bytes(self.save_raw(_core.xgboost_file_format(self._model(), path)), path)

    def save_raw(self, raw_format: str | None = "ubj") -> bytearray:
        """Give XGBoost's ``"json"`` or ``"ubj"``, or else leanboost's format."""
        if raw_format not in ("json", "ubj"):
            return super().save_raw()
        return xgboost_bytes(self._model(), raw_format == "ubj", _core.XGBOOST_SAVING)

    def save_config(self) -> str:
        """Give the parameters in XGBoost's layout. Those that were never set may be left out."""
        model, flat = self._model(), json.loads(super().save_config())
        rivals = model.outputs if model.link == _core.Link.softmax else 0
        name = flat.get("booster", "gbtree")
        trees = {"num_parallel_tree": str(model.trees_per_output)}
        trees["num_trees"] = str(len(self.get_dump()))
        with contextlib.suppress(KeyError, ValueError):  # XGBoost has them as JSON
            flat["interaction_constraints"] = json.dumps(
                json.loads(f"[{flat['interaction_constraints']}]")
            )
        learner = {
            "generic_param": {"device": "cpu", "nthread": "0", "seed": "0"} | flat,
            "gradient_booster": {
                "name": name,
                "gbtree_model_param": trees,
                "gbtree_train_param": {"tree_method": flat.get("tree_method", "auto")},
                "tree_train_param": flat,
            },
            "learner_model_param": {
                "base_score": json.dumps(model.base_score),
                "num_class": str(rivals),
                "num_feature": str(model.schema.columns),
                "num_target": str(1 if rivals else model.outputs),
            },
            "learner_train_param": {"booster": name, "objective": model.objective},
            "objective": {"name": model.objective},
        }
        return json.dumps({"learner": learner})

    def load_config(self, config: str) -> None:
        """Set the parameters that :meth:`save_config` gave."""
        self.set_param(json.loads(config)["learner"]["gradient_booster"]["tree_train_param"])


def renamed(model: booster.Booster, types: Sequence[str | None] | None = None) -> Booster:
    """Give the same Booster under XGBoost's names."""
    other = Booster()
    vars(other).update(vars(model))
    other._declared_types = types
    return other


class _Renaming(TrainingCallback):
    """Runs first, so that the caller's callbacks get Boosters under XGBoost's names."""

    def before_training(self, model: Any) -> Any:
        boosters = (
            [each.bst for each in model.cvfolds] if isinstance(model, FoldModels) else [model]
        )
        for each in boosters:
            each.__class__ = Booster
        return model

    after_training = before_training

    def before_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        self.before_training(model)
        return False


def renaming(callbacks: Sequence[TrainingCallback] | None) -> list[TrainingCallback] | None:
    """Give callbacks that see XGBoost's names."""
    return [_Renaming(), *callbacks] if callbacks else None
