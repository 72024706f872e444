"""The estimators' parameters, spelt out so that scikit-learn and editors can see them."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from . import _core
from ._types import FilePath, ValuesLike
from .callback import TrainingCallback

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
_PYTHONS_OWN = (
    "n_estimators",
    "feature_types",
    "categorical_feature",
    "importance_type",
    "callbacks",
)


class EstimatorParameters(BaseEstimator):
    """Stores what it is given. None leaves a parameter at the core's default."""

    # For estimators that were pickled without them.
    margin_is_offset: bool | None = None
    match_total: bool | None = None
    expectile_alpha: ValuesLike = None
    intervals: bool | None = None
    absent_is_missing: bool | None = None
    categorical_feature: Sequence[int | str] | str | None = None
    class_weight: Mapping[Any, float] | Sequence[Mapping[Any, float]] | str | None = None

    def __init__(
        self,
        *,
        n_estimators: int | None = None,
        objective: str | Callable[..., Any] | None = None,
        eval_metric: Any = None,
        disable_default_eval_metric: bool | None = None,
        num_class: int | None = None,
        base_score: float | Sequence[float] | None = None,
        margin_is_offset: bool | None = None,
        match_total: bool | None = None,
        scale_pos_weight: float | None = None,
        deviation_factor: float | None = None,
        huber_slope: float | None = None,
        quantile_alpha: ValuesLike = None,
        expectile_alpha: ValuesLike = None,
        intervals: bool | None = None,
        tweedie_variance_power: float | None = None,
        aft_loss_distribution: str | None = None,
        aft_loss_distribution_scale: float | None = None,
        lambdarank_pair_method: str | None = None,
        lambdarank_num_pair_per_sample: int | None = None,
        lambdarank_normalization: bool | None = None,
        lambdarank_score_normalization: bool | None = None,
        ndcg_exp_gain: bool | None = None,
        learning_rate: float | None = None,
        num_parallel_tree: int | None = None,
        early_stopping_rounds: int | None = None,
        maximize: bool | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        booster: str | None = None,
        rate_drop: float | None = None,
        skip_drop: float | None = None,
        one_drop: bool | None = None,
        sample_type: str | None = None,
        normalize_type: str | None = None,
        grow_policy: str | None = None,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        min_child_weight: float | None = None,
        min_data_in_leaf: int | None = None,
        gamma: float | None = None,
        reg_lambda: float | None = None,
        reg_alpha: float | None = None,
        max_delta_step: float | None = None,
        subsample: float | None = None,
        colsample_bytree: float | None = None,
        colsample_bylevel: float | None = None,
        colsample_bynode: float | None = None,
        feature_weights: ValuesLike = None,
        max_cat_to_onehot: int | None = None,
        max_cat_threshold: int | None = None,
        target_statistics: int | None = None,
        target_smoothing: float | None = None,
        linear_tree: bool | None = None,
        linear_lambda: float | None = None,
        random_thresholds: int | None = None,
        has_time: bool | None = None,
        monotone_constraints: str | Sequence[int] | Mapping[str, int] | None = None,
        interaction_constraints: str | Sequence[Sequence[int | str]] | None = None,
        max_bin: int | None = None,
        max_categories: int | None = None,
        missing: float | None = None,
        absent_is_missing: bool | None = None,
        feature_types: Sequence[str | None] | None = None,
        categorical_feature: Sequence[int | str] | str | None = None,
        class_weight: Mapping[Any, float] | Sequence[Mapping[Any, float]] | str | None = None,
        device: str | None = None,
        n_jobs: int | None = None,
        memory_limit: int | str | None = None,
        device_memory_limit: int | str | None = None,
        spill_dir: FilePath | None = None,
        verbosity: int | None = None,
        importance_type: str | None = None,
        callbacks: Sequence[TrainingCallback] | None = None,
        tree_method: str | None = None,
        sampling_method: str | None = None,
        multi_strategy: str | None = None,
        enable_categorical: bool | None = None,
        validate_parameters: bool | None = None,
        **kwargs: Any,
    ) -> None:
        self.n_estimators = n_estimators
        self.objective = objective
        self.eval_metric = eval_metric
        self.disable_default_eval_metric = disable_default_eval_metric
        self.num_class = num_class
        self.base_score = base_score
        self.margin_is_offset = margin_is_offset
        self.match_total = match_total
        self.scale_pos_weight = scale_pos_weight
        self.deviation_factor = deviation_factor
        self.huber_slope = huber_slope
        self.quantile_alpha = quantile_alpha
        self.expectile_alpha = expectile_alpha
        self.intervals = intervals
        self.tweedie_variance_power = tweedie_variance_power
        self.aft_loss_distribution = aft_loss_distribution
        self.aft_loss_distribution_scale = aft_loss_distribution_scale
        self.lambdarank_pair_method = lambdarank_pair_method
        self.lambdarank_num_pair_per_sample = lambdarank_num_pair_per_sample
        self.lambdarank_normalization = lambdarank_normalization
        self.lambdarank_score_normalization = lambdarank_score_normalization
        self.ndcg_exp_gain = ndcg_exp_gain
        self.learning_rate = learning_rate
        self.num_parallel_tree = num_parallel_tree
        self.early_stopping_rounds = early_stopping_rounds
        self.maximize = maximize
        self.random_state = random_state
        self.booster = booster
        self.rate_drop = rate_drop
        self.skip_drop = skip_drop
        self.one_drop = one_drop
        self.sample_type = sample_type
        self.normalize_type = normalize_type
        self.grow_policy = grow_policy
        self.max_depth = max_depth
        self.max_leaves = max_leaves
        self.min_child_weight = min_child_weight
        self.min_data_in_leaf = min_data_in_leaf
        self.gamma = gamma
        self.reg_lambda = reg_lambda
        self.reg_alpha = reg_alpha
        self.max_delta_step = max_delta_step
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.colsample_bylevel = colsample_bylevel
        self.colsample_bynode = colsample_bynode
        self.feature_weights = feature_weights
        self.max_cat_to_onehot = max_cat_to_onehot
        self.max_cat_threshold = max_cat_threshold
        self.target_statistics = target_statistics
        self.target_smoothing = target_smoothing
        self.linear_tree = linear_tree
        self.linear_lambda = linear_lambda
        self.random_thresholds = random_thresholds
        self.has_time = has_time
        self.monotone_constraints = monotone_constraints
        self.interaction_constraints = interaction_constraints
        self.max_bin = max_bin
        self.max_categories = max_categories
        self.missing = missing
        self.absent_is_missing = absent_is_missing
        self.feature_types = feature_types
        self.categorical_feature = categorical_feature
        self.class_weight = class_weight
        self.device = device
        self.n_jobs = n_jobs
        self.memory_limit = memory_limit
        self.device_memory_limit = device_memory_limit
        self.spill_dir = spill_dir
        self.verbosity = verbosity
        self.importance_type = importance_type
        self.callbacks = callbacks
        self.tree_method = tree_method
        self.sampling_method = sampling_method
        self.multi_strategy = multi_strategy
        self.enable_categorical = enable_categorical
        self.validate_parameters = validate_parameters
        self._other_spellings = kwargs

    @classmethod
    def _get_param_names(cls) -> list[str]:
        kind: type = cls
        return list(_parameters_of(kind))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give every parameter, with those given under other spellings."""
        return {**super().get_params(deep=False), **self._other_spellings}

    def set_params(self, **params: Any) -> Self:
        """Set parameters under any spelling. They are checked by ``fit``."""
        named = self._get_param_names()
        for name, value in params.items():
            if name in named:
                setattr(self, name, value)
            else:
                self._other_spellings = {**self._other_spellings, name: value}
        return self

    def get_xgb_params(self) -> dict[str, Any]:
        """Give the parameters that are set, as :func:`leanboost.train` takes them."""
        params = self.get_params()
        params["eval_metric"] = [each for each in self._metrics() if not callable(each)] or None
        kind: type = type(self)
        own = _subclass_parameters(kind)
        return {
            name: value
            for name, value in params.items()
            if name not in _PYTHONS_OWN
            and name not in own
            and value is not None
            and not (name == "objective" and callable(value))
        }

    def _metrics(self) -> list[Any]:
        given = self.eval_metric
        return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]

    def _resources(self) -> tuple[tuple[str, Any], ...]:
        """Give what prediction may use."""
        others = self._other_spellings
        return (
            ("nthread", others.get("nthread", others.get("nthreads", self.n_jobs))),
            ("memory_limit", self.memory_limit),
            ("device_memory_limit", self.device_memory_limit),
        )


@functools.cache
def _parameters_of(kind: type) -> tuple[str, ...]:
    """Name a constructor's parameters, and those that its ``**kwargs`` pass to its bases."""
    names: set[str] = set()
    for base in kind.__mro__:
        if "__init__" not in vars(base):
            continue
        taken = list(inspect.signature(vars(base)["__init__"]).parameters.values())[1:]
        names |= {each.name for each in taken if each.kind not in _VARIADIC}
        if base is EstimatorParameters or all(each.kind != each.VAR_KEYWORD for each in taken):
            break
    return tuple(sorted(names))


@functools.cache
def _subclass_parameters(kind: type) -> frozenset[str]:
    """Name those that a subclass adds for itself, and that training does not know."""
    added = set(_parameters_of(kind)) - set(EstimatorParameters._get_param_names())
    return frozenset(name for name in added if not _core.is_parameter(name))
