"""XGBoost's estimators."""

import functools
import json
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from .. import _core
from .._custom import Custom, estimator_functions
from .._estimator import LeanBoostModel, Rows
from .._settings import draw_seed, to_settings
from .._types import Array, EvalsLog, FilePath, TableLike, ValuesLike
from ..booster import Booster, ModelSource
from ..callback import TrainingCallback
from ..errors import InvalidArgumentError
from ..sklearn import LeanBoostClassifier, LeanBoostRanker, LeanBoostRegressor
from ..training import Request
from .config import get_config, unused_names
from .core import renamed, renaming
from .data import as_columns

_ROUNDS = 100
_TYPES = {
    _core.Goal.classification: "classifier",
    _core.Goal.regression: "regressor",
    _core.Goal.ranking: "ranker",
}


class XGBModel(LeanBoostModel):
    """A :class:`~leanboost.LeanBoostModel` of 100 rounds unless told otherwise."""

    _defaults: ClassVar[dict[str, Any]] = {}

    def __init__(self, **params: Any) -> None:
        super().__init__(**self._defaults | params)

    def __repr__(self) -> str:
        given = (f"{name}={each!r}" for name, each in self.get_params().items() if each is not None)
        return f"{type(self).__name__}({', '.join(given)})"

    __str__ = __repr__

    def get_xgb_params(self) -> dict[str, Any]:
        """Give the parameters that are set, as :func:`train` takes them."""
        params = {"absent_is_missing": True} | super().get_xgb_params()
        for name in unused_names(params):
            del params[name]
        if isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            params["random_state"] = draw_seed(self.random_state)
        if get_config()["nthread"] and not {"n_jobs", "nthread"} & params.keys():
            params["nthread"] = get_config()["nthread"]
        if {"rate_drop", "one_drop", "skip_drop"} & params.keys():
            dropout = {name: params.get(name) for name in ("rate_drop", "one_drop", "skip_drop")}
            params |= _core.xgboost_defaults(to_settings(dropout), None, False, False, False)
        return params

    def get_num_boosting_rounds(self) -> int:
        """Give the rounds that ``fit`` runs unless it stops early."""
        return _ROUNDS if self.n_estimators is None else self.n_estimators

    def load_model(self, fname: ModelSource) -> None:
        """Take a file's model and its objective. It reads this estimator's `missing`, if any."""
        booster = Booster(model_file=fname)
        kind = json.loads(booster.attr("scikit_learn") or "{}").get("_estimator_type")
        if kind not in (None, self._get_type()):
            raise TypeError(f"the model is a {kind}'s, which a {type(self).__name__} cannot load")
        booster.set_attr(scikit_learn=None)
        if "c" in booster.feature_types:
            self.feature_types, self.enable_categorical = booster.feature_types, True
        super().load_model(booster)
        if not callable(self.objective) and booster._model().objective != "custom":
            self.objective = booster._model().objective

    def save_model(self, fname: FilePath) -> None:
        """Write the model as :meth:`Booster.save_model` does, with the kind of estimator."""
        booster = self.get_booster().copy()
        booster.set_attr(scikit_learn=json.dumps({"_estimator_type": self._get_type()}))
        booster.save_model(fname)

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A fitted Booster takes up those that say what prediction may use."""
        super().set_params(**params)
        if self.__sklearn_is_fitted__():
            self.get_booster().set_param(self._resources())
        return self

    def _get_type(self) -> str | None:
        return _TYPES.get(self._goal)

    def _request(
        self, training: Rows, evals: list[Rows] | float, xgb_model: Any, feature_weights: ValuesLike
    ) -> Request:
        if feature_weights is not None and self.feature_weights is not None:
            raise InvalidArgumentError(
                "feature_weights is given twice. Use the one in the constructor"
            )
        return super()._request(training, evals, xgb_model, feature_weights)

    def _callbacks(self) -> Sequence[TrainingCallback] | None:
        return renaming(self.callbacks)

    def _table(self, X: TableLike, types: Sequence[str | None] | None) -> _core.Table:
        table = super()._table(as_columns(X), types)
        table.read_categories_as_codes()
        return table

    def _predict(self, X: TableLike, *more: Any) -> Any:
        return super()._predict(as_columns(X), *more)

    def _rounds(self) -> int | None:
        return self.get_num_boosting_rounds()

    def _adopt(self, booster: Booster, log: EvalsLog, labels: Array | None) -> None:
        super()._adopt(renamed(booster, self.feature_types), log, labels)


class XGBRegressor(XGBModel, LeanBoostRegressor):
    """A :class:`~leanboost.LeanBoostRegressor` with XGBoost's defaults."""

    _defaults: ClassVar[dict[str, Any]] = {"objective": "reg:squarederror"}


class XGBClassifier(XGBModel, LeanBoostClassifier):
    """A :class:`~leanboost.LeanBoostClassifier` with XGBoost's defaults."""

    _defaults: ClassVar[dict[str, Any]] = {"objective": "binary:logistic"}

    def _adopt(self, booster: Booster, log: EvalsLog, labels: Array | None) -> None:
        super()._adopt(booster, log, labels)
        if self.objective == "binary:logistic" and booster._model().objective == "multi:softprob":
            self.objective = "multi:softprob"


class XGBRanker(XGBModel, LeanBoostRanker):
    """A :class:`~leanboost.LeanBoostRanker` with XGBoost's defaults."""

    _defaults: ClassVar[dict[str, Any]] = {"objective": "rank:ndcg"}

    fit = functools.partialmethod(LeanBoostRanker.fit, verbose=True)

    def _functions(self, objective: object) -> Custom:
        return estimator_functions(objective, filter(callable, self._metrics()), by_query=True)


_FOREST = {"learning_rate": 1.0, "subsample": 0.8, "colsample_bynode": 0.8, "reg_lambda": 1e-5}


class _Forest(XGBModel):
    """One round of `n_estimators` trees."""

    def get_xgb_params(self) -> dict[str, Any]:
        """Give the parameters that are set, with the trees as ``num_parallel_tree``."""
        if self.early_stopping_rounds is not None or self.callbacks is not None:
            raise NotImplementedError(
                "a forest has one round: it takes no early stopping or callbacks"
            )
        return super().get_xgb_params() | {"num_parallel_tree": super().get_num_boosting_rounds()}

    def get_num_boosting_rounds(self) -> int:
        """Give 1."""
        return 1


class XGBRFRegressor(_Forest, XGBRegressor):
    """A random forest for numbers."""

    _defaults: ClassVar[dict[str, Any]] = XGBRegressor._defaults | _FOREST


class XGBRFClassifier(_Forest, XGBClassifier):
    """A random forest for classes."""

    _defaults: ClassVar[dict[str, Any]] = XGBClassifier._defaults | _FOREST
