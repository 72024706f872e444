"""Estimators for scikit-learn."""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from . import _core, _pandas
from ._estimator import EvalSets, LeanBoostModel, Rows, eval_rows
from ._settings import prediction_params
from ._targets import Targets, class_values, has_text, label_array
from ._types import Array, EvalsLog, TableLike, ValuesLike
from ._uncertainty import UncertaintyMethods
from .booster import Booster, ModelSource
from .dataset import Dataset
from .errors import InvalidArgumentError

__all__ = ["LeanBoostClassifier", "LeanBoostModel", "LeanBoostRanker", "LeanBoostRegressor"]

_CLASS_INDEX = _core.Output.class_index


class LeanBoostClassifier(ClassifierMixin, LeanBoostModel):
    """Boosted trees for two or more classes, or for several 0/1 labels at once.

    Labels may be of any type. The parameters are those of :class:`LeanBoostModel`.

    Attributes
    ----------
    classes_ : numpy.ndarray
        The labels as they were given, sorted. With several labels, their column numbers.
    """

    _goal = _core.Goal.classification

    def predict(
        self,
        X: TableLike,
        output_margin: bool = False,
        *,
        validate_features: bool = True,
        base_margin: ValuesLike = None,
        offset: ValuesLike = None,
        iteration_range: tuple[int, int] | None = None,
        device: str | None = None,
    ) -> Any:
        """Give each row's likeliest label, on the host, or else its margins.

        The arguments are those of :meth:`Booster.predict`.
        """
        output = _core.Output.margin if output_margin else _CLASS_INDEX
        margins = base_margin, offset
        values = self._predict(X, output, device, iteration_range, margins, validate_features)
        return values if output_margin else self._answers[np.asarray(values, dtype=np.intp)]

    def predict_proba(
        self,
        X: TableLike,
        validate_features: bool = True,
        base_margin: ValuesLike = None,
        iteration_range: tuple[int, int] | None = None,
        *,
        offset: ValuesLike = None,
        device: str | None = None,
    ) -> Any:
        """Give each row's probabilities, with a column for each of `classes_`.

        The arguments are those of :meth:`Booster.predict`.
        """
        output, margins = _core.Output.probability, (base_margin, offset)
        return self._predict(X, output, device, iteration_range, margins, validate_features)

    def score(self, X: TableLike, y: ValuesLike, sample_weight: ValuesLike = None) -> float:
        """Give the accuracy, weighted by a Dataset's own weights if it has any."""
        return float(super().score(X, y, _weights_of(X, sample_weight)))

    @property
    def n_classes_(self) -> int:
        """The length of `classes_`."""
        return len(self.classes_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        tags.target_tags.multi_output = True
        return tags

    def _prepare(self, rows: Rows) -> Rows:
        data, targets = super()._prepare(rows)
        if isinstance(data, Dataset):
            return data, targets
        return data, dataclasses.replace(targets, label=label_array(targets.label))

    def _params(self, scored: bool) -> dict[str, Any]:
        """Let XGBoost's defaults for two classes stand for those of any number."""
        params = super()._params(scored)
        if params.get("objective") == "binary:logistic":
            del params["objective"]
        if not scored and params.get("eval_metric") in (["logloss"], ["mlogloss"]):
            del params["eval_metric"]
        return params

    def _adopt(self, booster: Booster, log: EvalsLog, labels: Array | None) -> None:
        model = booster._model()
        rivals = _core.has_rival_classes(model)
        if model.classes.labels:
            classes = answers = class_values(model.classes, labels)
        elif rivals:
            classes = answers = np.arange(model.outputs)
        else:
            classes = np.arange(max(2, model.outputs))
            answers = np.array([0, 1], dtype=None if labels is None else labels.dtype)
        super()._adopt(booster, log, labels)
        self.classes_, self._answers = classes, answers


class LeanBoostRegressor(RegressorMixin, UncertaintyMethods, LeanBoostModel):
    """Boosted trees for one or more numeric targets, by squared error unless told otherwise.

    The parameters are those of :class:`LeanBoostModel`.
    """

    _goal = _core.Goal.regression

    def score(self, X: TableLike, y: ValuesLike, sample_weight: ValuesLike = None) -> float:
        """Give the R2 of the predictions, weighted by a Dataset's own weights if it has any."""
        return float(super().score(X, y, _weights_of(X, sample_weight)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _prepare(self, rows: Rows) -> Rows:
        return _with_numbers(super()._prepare(rows))

    def _model_and_params(self) -> tuple[_core.Model, _core.Params]:
        return self.get_booster()._model(), prediction_params(None, self._resources())


class LeanBoostRanker(LeanBoostModel):
    """Boosted trees that order the rows of each query, by ``rank:ndcg`` unless told otherwise.

    The parameters are those of :class:`LeanBoostModel`.
    """

    _goal = _core.Goal.ranking

    def fit(
        self,
        X: TableLike,
        y: ValuesLike = None,
        sample_weight: ValuesLike = None,
        *,
        group: ValuesLike = None,
        qid: ValuesLike = None,
        base_margin: ValuesLike = None,
        eval_set: EvalSets = None,
        eval_group: Sequence[ValuesLike] | None = None,
        eval_qid: Sequence[ValuesLike] | None = None,
        verbose: bool | int | None = False,
        xgb_model: "ModelSource | LeanBoostModel | None" = None,
        sample_weight_eval_set: Sequence[ValuesLike] | None = None,
        base_margin_eval_set: Sequence[ValuesLike] | None = None,
        feature_weights: ValuesLike = None,
        offset: ValuesLike = None,
        offset_eval_set: Sequence[ValuesLike] | None = None,
        holdout_groups: ValuesLike = None,
        categorical_feature: Sequence[int | str] | str | None = None,
    ) -> Self:
        """Train, as :meth:`LeanBoostModel.fit` does, on queries whose rows are adjacent.

        Parameters
        ----------
        sample_weight : array-like, optional
            One weight per query, or per row.
        group, qid : array-like, optional
            The size of each query, or each row's query. With neither, `X` must be a pandas frame
            with a column ``qid``.
        eval_group, eval_qid : list of array-like, optional
            The same for each of `eval_set`.
        """
        targets = Targets(
            y, sample_weight, base_margin, group, qid, offset=offset, holdout_groups=holdout_groups
        )
        evals = eval_rows(
            eval_set,
            weight=("sample_weight_eval_set", sample_weight_eval_set),
            base_margin=("base_margin_eval_set", base_margin_eval_set),
            offset=("offset_eval_set", offset_eval_set),
            group=("eval_group", eval_group),
            qid=("eval_qid", eval_qid),
        )
        with self._marking(categorical_feature):
            return self._fit((X, targets), evals, verbose, xgb_model, feature_weights)

    def score(self, X: TableLike, y: ValuesLike = None, qid: ValuesLike = None) -> float:
        """Give the last metric on these queries, which are named as in :meth:`fit`."""
        data, targets = self._prepare((X, Targets(y, qid=qid)))
        booster = self.get_booster().copy()
        custom = self._functions(None)
        with contextlib.ExitStack() as stack:
            if not isinstance(data, Dataset):
                data = stack.enter_context(Dataset(data, targets.label, qid=targets.qid))
            (scores,) = booster._score([data], custom)
        if not scores:
            raise InvalidArgumentError("score needs a metric: give the ranker an eval_metric")
        return scores[-1].value

    def _prepare(self, rows: Rows) -> Rows:
        data, targets = _with_numbers(super()._prepare(rows))
        if isinstance(data, Dataset) or targets.group is not None or targets.qid is not None:
            return data, targets
        if not (_pandas.is_frame(data) and "qid" in data.columns):
            raise InvalidArgumentError(
                "Either `group` or `qid` is needed to rank, and eval_group or eval_qid for each "
                "eval set"
            )
        return data.drop(columns="qid"), dataclasses.replace(targets, qid=data["qid"])


def _weights_of(data: TableLike, given: ValuesLike) -> ValuesLike:
    if given is None and isinstance(data, Dataset) and (own := data.get_weight()).size:
        return own
    return given


def _with_numbers(rows: Rows) -> Rows:
    data, targets = rows
    if isinstance(data, Dataset):
        are_classes = bool(data._handle.classes.labels)
    else:
        targets = dataclasses.replace(targets, label=label_array(targets.label))
        are_classes = has_text(targets.label)
    if are_classes:
        raise InvalidArgumentError("y must hold numbers; for text labels use LeanBoostClassifier")
    return data, targets
