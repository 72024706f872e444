"""Estimators for scikit-learn."""

import dataclasses
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from . import _core, _pandas
from ._estimator import EvalSets, LeanBoostModel, Rows, eval_rows
from ._targets import Targets, class_values, has_text, label_array
from ._types import Array, EvalsLog, TableLike, ValuesLike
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

    _classifies: ClassVar[bool] = True

    def predict(
        self,
        X: TableLike,
        output_margin: bool = False,
        *,
        validate_features: bool = True,
        base_margin: ValuesLike = None,
        iteration_range: tuple[int, int] | None = None,
        device: str | None = None,
    ) -> Any:
        """Give each row's likeliest label, on the host, or else its margins.

        The arguments are those of :meth:`Booster.predict`.
        """
        output = _core.Output.margin if output_margin else _CLASS_INDEX
        values = self._predict(X, output, device, iteration_range, base_margin, validate_features)
        return values if output_margin else self._answers[np.asarray(values, dtype=np.intp)]

    def predict_proba(
        self,
        X: TableLike,
        validate_features: bool = True,
        base_margin: ValuesLike = None,
        iteration_range: tuple[int, int] | None = None,
        *,
        device: str | None = None,
    ) -> Any:
        """Give each row's probabilities, with a column for each of `classes_`.

        The arguments are those of :meth:`Booster.predict`.
        """
        output = _core.Output.probability
        return self._predict(X, output, device, iteration_range, base_margin, validate_features)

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

    def _objective(self, named: str | None, training: Rows) -> str | None:
        if named is not None:
            _require_classification(named)
        data, targets = training
        unnamed = None
        if not isinstance(data, Dataset):
            if targets.label.ndim == 2 and targets.label.shape[1] > 1:
                unnamed = "binary:logistic"
        elif classes := data._indexed_classes():
            unnamed = "multi:softprob" if classes > 2 else "binary:logistic"
        # XGBoost's default, which scripts pass along with any number of classes.
        return unnamed if named in (None, "binary:logistic") else named

    def _adopt(self, booster: Booster, log: EvalsLog, labels: Array | None) -> None:
        model = booster._model()
        _require_classification(model.objective)
        if model.classes.labels:
            classes = answers = class_values(model.classes, labels)
        elif model.objective.startswith("multi:"):
            classes = answers = np.arange(model.outputs)
        else:
            classes = np.arange(max(2, model.outputs))
            answers = np.array([0, 1], dtype=None if labels is None else labels.dtype)
        super()._adopt(booster, log, labels)
        self.classes_, self._answers = classes, answers


class LeanBoostRegressor(RegressorMixin, LeanBoostModel):
    """Boosted trees for one or more numeric targets, by squared error unless told otherwise.

    The parameters are those of :class:`LeanBoostModel`.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _prepare(self, rows: Rows) -> Rows:
        return _with_numbers(super()._prepare(rows))


class LeanBoostRanker(LeanBoostModel):
    """Boosted trees that order the rows of each query, by ``rank:ndcg`` unless told otherwise.

    The parameters are those of :class:`LeanBoostModel`.
    """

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
        training = (X, Targets(y, sample_weight, base_margin, group, qid))
        evals = eval_rows(
            eval_set,
            weight=("sample_weight_eval_set", sample_weight_eval_set),
            base_margin=("base_margin_eval_set", base_margin_eval_set),
            group=("eval_group", eval_group),
            qid=("eval_qid", eval_qid),
        )
        return self._fit(training, evals, verbose, xgb_model, feature_weights)

    def score(self, X: TableLike, y: ValuesLike = None, qid: ValuesLike = None) -> float:
        """Give the last built-in metric on these queries, which are named as in :meth:`fit`."""
        data, targets = self._prepare((X, Targets(y, qid=qid)))
        booster = self.get_booster().copy()
        if isinstance(data, Dataset):
            line = booster.eval(data)
        else:
            with Dataset(data, targets.label, qid=targets.qid) as dataset:
                line = booster.eval(dataset)
        return float(line.rpartition(":")[2])

    def _prepare(self, rows: Rows) -> Rows:
        data, targets = _with_numbers(super()._prepare(rows))
        if isinstance(data, Dataset) or targets.group is not None or targets.qid is not None:
            return data, targets
        if not (_pandas.is_frame(data) and "qid" in data.columns):
            raise InvalidArgumentError(
                "ranking needs group or qid, and eval_group or eval_qid for each eval set"
            )
        return data.drop(columns="qid"), dataclasses.replace(targets, qid=data["qid"])

    def _objective(self, named: str | None, training: Rows) -> str | None:
        return super()._objective(named or "rank:ndcg", training)


def _require_classification(objective: object) -> None:
    if not str(objective).startswith(("binary:", "multi:", "reg:logistic")):
        raise InvalidArgumentError(
            f"objective {objective!r} is not a classifier's: those begin with binary: or multi:"
        )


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
