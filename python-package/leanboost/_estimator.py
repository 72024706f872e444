"""What the three estimators share."""

import contextlib
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from . import _core
from ._custom import Custom, estimator_functions
from ._parameters import EstimatorParameters
from ._predict import predict
from ._settings import prediction_params, round_count, to_settings
from ._tables import as_table, marked_types
from ._targets import Targets
from ._types import Array, EvalsLog, FilePath, Floats, TableLike, ValuesLike
from .booster import Booster, ModelSource, over_pending, read_model
from .callback import TrainingCallback
from .dataset import Dataset
from .errors import InvalidArgumentError
from .planning import Plan
from .training import Hooks, Request, call_settings, check_target_order, run_request

EvalSets = Sequence[tuple[TableLike, ValuesLike] | Dataset] | float | None
Rows = tuple[TableLike, Targets]

_RESPONSE = _core.Output.response
_MARGIN = _core.Output.margin


class LeanBoostModel(EstimatorParameters):
    """The base of the estimators. A fitted one holds its model and nothing else.

    Parameters
    ----------
    n_estimators : int, optional
        The rounds of boosting. Without it, they and the parameters left unset are chosen from the
        data: see `fitted_params_`.
    objective : str or callable, optional
        A callable ``objective(y_true, margins)`` gives gradients and hessians. They are multiplied
        by the rows' weights, unless it has a parameter ``sample_weight`` and so does that itself.
    eval_metric : str, callable or list of them, optional
        A callable is ``metric(y_true, y_pred)``, with ``sample_weight=`` if there are weights.
    feature_types : sequence of str, optional
        ``"c"`` marks a column of numbers as categorical.
    categorical_feature : list of str or int, optional
        Does the same by name or position. Text and categoricals need no mark.
    class_weight : dict, list of dict or "balanced", optional
        For a classifier: multiplies each training row's weight by that of its class.
    importance_type : str, optional
        What `feature_importances_` measures; ``"gain"`` if not given.
    callbacks : list of TrainingCallback, optional
    **kwargs
        Older spellings, such as ``eta``. These and all the other keywords are the parameters of
        docs/parameters.md.
    """

    _goal: ClassVar[_core.Goal] = _core.Goal.margins
    _booster: Booster

    def fit(
        self,
        X: TableLike,
        y: ValuesLike = None,
        sample_weight: ValuesLike = None,
        *,
        base_margin: ValuesLike = None,
        eval_set: EvalSets = None,
        verbose: bool | int | None = True,
        xgb_model: "ModelSource | LeanBoostModel | None" = None,
        sample_weight_eval_set: Sequence[ValuesLike] | None = None,
        base_margin_eval_set: Sequence[ValuesLike] | None = None,
        feature_weights: ValuesLike = None,
        offset: ValuesLike = None,
        offset_eval_set: Sequence[ValuesLike] | None = None,
        holdout_groups: ValuesLike = None,
        categorical_feature: Sequence[int | str] | str | None = None,
    ) -> Self:
        """Train. However the call ends, all its working memory is freed.

        Parameters
        ----------
        X : array, sparse matrix, data frame, GPU array or Dataset
            A Dataset brings its own labels, weights and base margin.
        y : array-like
            One label per row, or one column per target.
        sample_weight : array-like, optional
        base_margin : array-like, optional
            Each row's starting margin, in place of the intercept. Prediction then needs one too.
            Without `n_estimators`, an intercept is estimated on top of it.
        eval_set : list of (X, y) or of Dataset, or float, optional
            Sets to score after each round, or the share of the rows to hold out as one.
        verbose : bool or int
            Print the scores every round, or every so many. With no set to score, a long
            interactive fit shows a progress bar instead.
        xgb_model : estimator, Booster or path, optional
            A model to go on from.
        sample_weight_eval_set, base_margin_eval_set, offset_eval_set : list of array-like, optional
            One item for each of `eval_set`.
        feature_weights, categorical_feature : array-like, optional
            Replace the parameters of these names.
        offset : array-like, optional
            Added to an estimated intercept, such as the log of exposure under a log link.
            Prediction then needs one too.
        holdout_groups : array-like, optional
            Rows with equal values, such as one user's, stay on one side of every hold-out.

        Returns
        -------
        self
        """
        given = Targets(y, sample_weight, base_margin, offset=offset, holdout_groups=holdout_groups)
        evals = eval_rows(
            eval_set,
            weight=("sample_weight_eval_set", sample_weight_eval_set),
            base_margin=("base_margin_eval_set", base_margin_eval_set),
            offset=("offset_eval_set", offset_eval_set),
        )
        with self._marking(categorical_feature):
            return self._fit((X, given), evals, verbose, xgb_model, feature_weights)

    def plan(
        self,
        X: TableLike,
        y: ValuesLike = None,
        sample_weight: ValuesLike = None,
        *,
        base_margin: ValuesLike = None,
        eval_set: EvalSets = None,
        xgb_model: "ModelSource | LeanBoostModel | None" = None,
        sample_weight_eval_set: Sequence[ValuesLike] | None = None,
        base_margin_eval_set: Sequence[ValuesLike] | None = None,
        **more: Any,
    ) -> Plan:
        """Give the working memory of ``fit`` with these arguments, without training or a GPU.

        It also takes the other arguments of ``fit`` that give offsets or groups.
        """
        evals = eval_rows(
            eval_set,
            weight=("sample_weight_eval_set", sample_weight_eval_set),
            base_margin=("base_margin_eval_set", base_margin_eval_set),
            group=("eval_group", more.pop("eval_group", None)),
            qid=("eval_qid", more.pop("eval_qid", None)),
            offset=("offset_eval_set", more.pop("offset_eval_set", None)),
        )
        training = self._prepare((X, Targets(y, sample_weight, base_margin, **more)))
        return Plan(**_core.plan_fit(self._request(training, evals, xgb_model, None)))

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
        """Predict. The arguments and the result are those of :meth:`Booster.predict`."""
        output = _MARGIN if output_margin else _RESPONSE
        margins = base_margin, offset
        return self._predict(X, output, device, iteration_range, margins, validate_features)

    def apply(
        self,
        X: TableLike,
        iteration_range: tuple[int, int] | None = None,
        *,
        device: str | None = None,
    ) -> Any:
        """Give the number of the leaf that each row reaches in each tree."""
        return self._predict(X, _core.Output.leaf, device, iteration_range)

    def get_booster(self) -> Booster:
        """Give the fitted model, which reads missing values as the estimator now says."""
        try:
            booster = self._booster
        except AttributeError:
            name = type(self).__name__
            raise NotFittedError(f"this {name} is not fitted: call fit or load_model") from None
        reading = {"missing": self.missing, "absent_is_missing": self.absent_is_missing}
        schema = booster._model().schema
        for name, value in reading.items():
            if value is not None and repr(float(value)) != repr(float(getattr(schema, name))):
                booster.set_param(name, value)
        return booster

    def get_num_boosting_rounds(self) -> int:
        """Give the rounds that ``fit`` runs unless it stops early, or else those that it chose."""
        given = self.n_estimators
        return self.get_booster()._model().rounds if given is None else given

    def evals_result(self) -> EvalsLog:
        """Give each evaluation set's scores, round by round."""
        self.get_booster()
        return self.evals_result_

    def save_model(self, fname: FilePath) -> None:
        """Write the model atomically, with its column names and class labels."""
        self.get_booster().save_model(fname)

    def load_model(self, fname: ModelSource) -> None:
        """Take a file's model, up to any best round, as if fitted. No parameter changes."""
        booster = Booster()._around(_core.up_to_best(read_model(fname)))
        log: EvalsLog = {}
        for series in booster._model().history:
            log.setdefault(series.set, {})[series.metric] = series.values
        self._adopt(booster, log, None)

    @property
    def fitted_params_(self) -> dict[str, Any]:
        """The parameters, given or chosen, with which a new estimator trains this same model."""
        booster = self.get_booster()
        params = {"n_estimators": booster._model().rounds} | booster.params
        if self.class_weight is not None:
            params["class_weight"] = self.class_weight
        return {"random_state" if name == "seed" else name: params[name] for name in params}

    def __str__(self) -> str:
        if self.n_estimators is not None or not self.__sklearn_is_fitted__():
            return repr(self)
        chosen = ", ".join(f"{name}={value!r}" for name, value in self.fitted_params_.items())
        return f"{self!r}\nfitted with {chosen}"

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in training."""
        return self.get_booster().num_features()

    @property
    def feature_names_in_(self) -> Array:
        """The columns' names. It exists only if they had any."""
        names = self.get_booster().feature_names
        if names is None:
            raise AttributeError("feature_names_in_ exists only after a fit on named columns")
        return np.array(names, dtype=object)

    @property
    def best_iteration(self) -> int:
        """The best round, from 0, and the model's last. It exists only after early stopping."""
        return self.get_booster().best_iteration

    @property
    def best_score(self) -> float:
        """The score of the best round. It exists only after early stopping."""
        return self.get_booster().best_score

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the importance that `importance_type` names."""
        scores = np.array(self.get_booster()._model().importance(self.importance_type or "gain"))
        return scores / (scores.sum() or 1.0)

    @property
    def intercept_(self) -> Floats:
        """The prediction before any tree, for each output, as ``base_score`` gives it."""
        return np.array(self.get_booster()._model().base_score)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_booster")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags

    def _prepare(self, rows: Rows) -> Rows:
        """Check and convert one set's arguments as this kind of estimator needs."""
        data, targets = rows
        if not isinstance(data, Dataset):
            if targets.label is None:
                name = type(self).__name__
                raise InvalidArgumentError(
                    f"{name} requires y to be passed, but the target y is None"
                )
            if isinstance(targets.label, str):
                raise InvalidArgumentError(
                    "y must hold the labels themselves; to name their column, make a Dataset "
                    "with from_parquet or from_batches"
                )
        elif any(value is not None for value in vars(targets).values()):
            raise InvalidArgumentError(
                "a Dataset brings its own labels, weights, margins and groups"
            )
        return rows

    def _functions(self, objective: object) -> Custom:
        return estimator_functions(objective, filter(callable, self._metrics()))

    def _callbacks(self) -> Sequence[TrainingCallback] | None:
        return self.callbacks

    def _table(self, X: TableLike, types: Sequence[str | None] | None) -> _core.Table:
        return as_table(X, types=types)

    def _rounds(self) -> int | None:
        return self.n_estimators

    def _params(self, scored: bool) -> dict[str, Any]:
        """Give the parameters of a fit, which has something to score or not."""
        return self.get_xgb_params()

    @contextlib.contextmanager
    def _marking(self, given: Sequence[int | str] | str | None) -> Iterator[None]:
        """Let an argument of one fit stand for the parameter `categorical_feature`."""
        own = self.categorical_feature
        self.categorical_feature = own if given is None else given
        try:
            yield
        finally:
            self.categorical_feature = own

    def _types(self, X: TableLike) -> Sequence[str | None] | None:
        """Join `feature_types` and `categorical_feature`."""
        marked = self.categorical_feature
        if marked is None or (isinstance(marked, str) and marked == "auto"):
            return self.feature_types
        return marked_types(X, self.feature_types, [marked] if isinstance(marked, str) else marked)

    def _has_marks(self, data: Dataset) -> bool:
        """Say whether every column that the estimator marks as categorical already is."""
        own = data.feature_types
        marks = self._types(SimpleNamespace(columns=data.feature_names or range(len(own))))
        pairs = zip(() if marks is None else marks, own, strict=False)
        return all(kind == "c" for mark, kind in pairs if mark == "c")

    def _adopt(self, booster: Booster, log: EvalsLog, labels: Array | None) -> None:
        self._booster, self.evals_result_ = booster, log

    def _request(
        self, training: Rows, evals: list[Rows] | float, xgb_model: Any, feature_weights: ValuesLike
    ) -> Request:
        params = self._params(bool(evals))
        given = training[0]
        start = None if xgb_model is None else read_model(xgb_model)
        if feature_weights is not None:
            params["feature_weights"] = feature_weights
        own = call_settings(params, given) if isinstance(given, Dataset) else to_settings(params)
        request = Request(
            over_pending(xgb_model, own),
            self._data(training, None, start is None),
            [],
            round_count(self._rounds(), "n_estimators"),
            start,
            self._functions(self.objective),
            self._goal,
            0.0 if isinstance(evals, list) else evals,
        )
        for index, rows in enumerate(map(self._prepare, evals) if isinstance(evals, list) else ()):
            same = self.class_weight is None and _same_rows(rows, training)
            data = None if same else self._data(rows, index, False)
            request.evals.append((f"validation_{index}", data))
        return request

    def _data(
        self, rows: Rows, eval_index: int | None, first: bool
    ) -> _core.RawData | _core.Dataset:
        """Describe one set. Only the `first` that a model sees decides its classes."""
        data, targets = rows
        classifies = self._goal is _core.Goal.classification
        find_classes = classifies and first
        names = ("y", "sample_weight")
        if eval_index is not None:
            names = (f"y of eval_set[{eval_index}]", f"sample_weight_eval_set[{eval_index}]")
        if not isinstance(data, Dataset):
            table = self._table(data, self._types(data) if eval_index is None else None)
        elif eval_index is None and not self._has_marks(data):
            raise InvalidArgumentError(
                "a Dataset brings its own column types: give it feature_types, in place of the "
                "estimator's feature_types or categorical_feature"
            )
        elif find_classes and not (data._handle.classes.labels or data._indexed_classes()):
            table, targets = data._handle.table(), data._kept().targets
        else:
            return data._handle
        return targets.with_table(table, names, classifies, find_classes)

    def _fit(
        self,
        training: Rows,
        evals: list[Rows] | float,
        verbose: bool | int | None,
        xgb_model: Any,
        feature_weights: ValuesLike,
    ) -> Self:
        for _, scored in evals if isinstance(evals, list) else ():
            check_target_order(training[1].label, scored.label)
        training = self._prepare(training)
        request = self._request(training, evals, xgb_model, feature_weights)
        hooks = Hooks(self._callbacks(), verbose)
        self._adopt(run_request(request, hooks), hooks.log, training[1].label)
        return self

    def _predict(self, X: TableLike, output: _core.Output, device: str | None, *more: Any) -> Any:
        params = prediction_params(device, self._resources())
        booster = self.get_booster()
        return predict(booster._model(), X, output, params, *more, codes=booster._reads_codes)


def eval_rows(eval_set: EvalSets, **lists: tuple[str, Sequence[Any] | None]) -> list[Rows] | float:
    """Pair each evaluation set with its item of each named list, or give the share to hold out."""
    sets: list[Any] = []
    if isinstance(eval_set, float | np.floating):
        if not 0 < eval_set < 1:
            raise InvalidArgumentError(f"eval_set as a share must be in (0, 1), not {eval_set}")
    elif isinstance(eval_set, Sequence):
        sets = [(each, None) if isinstance(each, Dataset) else each for each in eval_set]
    elif eval_set is not None:
        sets = [eval_set]
    if not all(isinstance(each, tuple | list) and len(each) == 2 for each in sets):
        raise InvalidArgumentError("eval_set must be a list of (X, y) pairs, or a share in (0, 1)")
    for name, items in lists.values():
        if items is not None and isinstance(eval_set, float | np.floating):
            raise InvalidArgumentError(f"a share takes its values from the rows, not from {name}")
        if items is not None and len(items) != len(sets):
            raise InvalidArgumentError(f"{name} has {len(items)} items for {len(sets)} eval sets")
    if isinstance(eval_set, float | np.floating):
        return float(eval_set)
    given = {field: items for field, (_, items) in lists.items() if items is not None}
    return [
        (data, Targets(label, **{field: items[i] for field, items in given.items()}))
        for i, (data, label) in enumerate(sets)
    ]


def _same_rows(one: Rows, other: Rows) -> bool:
    """Recognise the training set among the evaluation sets, where it then costs no memory."""

    def same(a: Any, b: Any) -> bool:
        plain = type(a) is np.ndarray and type(b) is np.ndarray
        return a is b or (plain and np.array_equal(a, b))

    pairs = zip(vars(one[1]).values(), vars(other[1]).values(), strict=True)
    return one[0] is other[0] and all(same(a, b) for a, b in pairs)
