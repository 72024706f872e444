"""Each library's way of doing a case. One that cannot do it raises Unsupported."""

import dataclasses
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from .cases import USUAL, Case
from .tables import QUERY_ROWS, Table


class Unsupported(Exception):
    pass


@dataclasses.dataclass(frozen=True)
class Job:
    case: Case
    table: Table
    threads: int

    @property
    def params(self) -> dict[str, Any]:
        params = self.case.params
        if params["objective"] == "multi:softprob" and self.classes == 2:
            params["objective"] = "binary:logistic"
        return params

    @property
    def classes(self) -> int:
        classifies = self.case.params["objective"].startswith(("binary", "multi"))
        return int(self.table.y.max()) + 1 if classifies else 0

    def queries(self, y: np.ndarray) -> Any:
        return np.arange(len(y)) // QUERY_ROWS if "rank" in self.params["objective"] else None

    def translated(self, names: dict[str, Any], objectives: dict[str, Any]) -> dict[str, Any]:
        """Rename the parameters. A name that maps to None is left out."""
        params = self.params
        if params["objective"] not in objectives or not set(params) <= set(names):
            raise Unsupported
        params["objective"] = objectives[params["objective"]]
        return {names[name]: value for name, value in params.items() if names[name]}


@dataclasses.dataclass(frozen=True)
class Fitted:
    """After cross-validation there is only its own `loss`."""

    predict: Callable[[Any], Any] | None = None
    explain: Callable[[Any], Any] | None = None
    loss: float | None = None


def _like_xgboost(module: Any, job: Job, dataset: Any, prefix: str) -> Fitted:
    case, table, params = job.case, job.table, {**job.params, "nthread": job.threads}
    if job.classes > 2:
        params["num_class"] = job.classes
    if prefix == "XGB":
        if params.pop("linear_tree", False):
            raise Unsupported
        if params.get("grow_policy") == "symmetric":
            del params["grow_policy"]

    def as_dataset(X: Any, y: np.ndarray, **more: Any) -> Any:
        if params["objective"] == "survival:aft":
            return dataset(X, label_lower_bound=y, label_upper_bound=y)
        return dataset(X, y, qid=job.queries(y), enable_categorical=True, **more)

    if case.through == "cv":
        scores = module.cv(params, as_dataset(table.X, table.y), case.rounds, nfold=5)
        return Fitted(loss=scores.iloc[-1, 2])
    if case.through == "estimator":
        kind = getattr(module, prefix + ("Classifier" if job.classes else "Regressor"))
        params["n_jobs"] = params.pop("nthread")
        model = kind(n_estimators=case.rounds, enable_categorical=True, **params)
        booster = model.fit(table.X, table.y, sample_weight=table.weights).get_booster()
        predict = model.predict_proba if job.classes else model.predict
    else:
        data = as_dataset(table.X, table.y)
        scored = case.through == "scored"
        evals = [(as_dataset(table.X_test, table.y_test, ref=data), "test")] if scored else []
        booster = module.train(params, data, case.rounds, evals=evals, verbose_eval=False)
        predict = booster.inplace_predict
    shown = module.DMatrix if prefix == "XGB" else lambda X: X
    return Fitted(predict, lambda X: booster.predict(shown(X), pred_contribs=True))


def leanboost(job: Job) -> Fitted:
    lb = importlib.import_module("leanboost")
    return _like_xgboost(lb, job, lb.Dataset, "LeanBoost")


def xgboost(job: Job) -> Fitted:
    xgb = importlib.import_module("xgboost")
    plain = job.case.through == "cv" or job.params.get("booster") == "dart"
    return _like_xgboost(xgb, job, xgb.DMatrix if plain else xgb.QuantileDMatrix, "XGB")


def lightgbm(job: Job) -> Fitted:
    lgb, case, table = importlib.import_module("lightgbm"), job.case, job.table
    same = [*USUAL, "objective", "monotone_constraints", "linear_tree", "subsample", "max_leaves"]
    names: dict[str, Any] = {name: name for name in (*same, "colsample_bytree")} | {
        "quantile_alpha": "alpha",
        "grow_policy": None,
        "booster": "boosting",
        "rate_drop": "drop_rate",
        "eval_metric": "metric",
        "sampling_method": "data_sample_strategy",
    }
    objectives = {
        "reg:squarederror": "regression",
        "reg:absoluteerror": "l1",
        "reg:quantileerror": "quantile",
        "reg:tweedie": "tweedie",
        "count:poisson": "poisson",
        "binary:logistic": "binary",
        "multi:softprob": "multiclass",
        "rank:ndcg": "lambdarank",
    }
    if table.y.ndim > 1:
        raise Unsupported
    params = {"max_leaves": 2 ** job.params["max_depth"], **job.translated(names, objectives)}
    params |= {"min_data_in_leaf": 1, "skip_drop": 0, "subsample_freq": 1, "verbosity": -1}
    params |= {"num_class": job.classes if job.classes > 2 else 1, "num_threads": job.threads}
    if params.get("data_sample_strategy"):
        share = params.pop("subsample") / 2
        params |= {"data_sample_strategy": "goss", "top_rate": share, "other_rate": share}
    queries = job.queries(table.y)
    group = None if queries is None else np.bincount(queries)
    data = lgb.Dataset(table.X, table.y, weight=table.weights, group=group)
    if case.through == "cv":
        scores = lgb.cv(params, data, case.rounds, nfold=5)
        return Fitted(loss=scores["valid binary_logloss-mean"][-1])
    evals = [data.create_valid(table.X_test, table.y_test)] if case.through == "scored" else []
    booster = lgb.train(params, data, case.rounds, evals)
    return Fitted(
        lambda X: booster.predict(X, num_threads=job.threads),
        lambda X: booster.predict(X, pred_contrib=True, num_threads=job.threads),
    )


def catboost(job: Job) -> Fitted:
    """Its own symmetric trees, of the same depth."""
    cb, table = importlib.import_module("catboost"), job.table
    names = {name: name for name in (*USUAL, "objective")} | {
        "min_child_weight": None,
        "grow_policy": None,
        "eval_metric": None,
    }
    objectives = {
        "reg:squarederror": "RMSE" if table.y.ndim == 1 else "MultiRMSE",
        "reg:absoluteerror": "MAE",
        "count:poisson": "Poisson",
        "binary:logistic": "Logloss",
        "multi:softprob": "MultiClass",
    }
    params = job.translated(names, objectives)
    if job.case.through not in ("estimator", "train") or table.categories:
        raise Unsupported  # with categories it learns statistics, which is another job
    kind = cb.CatBoostClassifier if job.classes else cb.CatBoostRegressor
    quiet = {"verbose": False, "allow_writing_files": False, "thread_count": job.threads}
    model = kind(iterations=job.case.rounds, bootstrap_type="No", **params, **quiet)
    model.fit(table.X, table.y, sample_weight=table.weights)
    predict = model.predict_proba if job.classes else model.predict
    return Fitted(
        lambda X: predict(X, thread_count=job.threads),
        lambda X: model.get_feature_importance(
            cb.Pool(X), type="ShapValues", thread_count=job.threads
        ),
    )


def onedal(job: Job) -> Fitted:
    """It trains its own trees, and predicts with XGBoost's, as its makers advise."""
    daal, table = importlib.import_module("daal4py"), job.table
    daal.daalinit(job.threads)
    if table.categories or scipy.sparse.issparse(table.X) or table.y.ndim > 1:
        raise Unsupported
    names = {name: name for name in USUAL} | {"objective": None, "min_child_weight": None}
    names |= {"max_depth": "max_tree_depth", "learning_rate": "shrinkage"}
    supported = dict.fromkeys(("reg:squarederror", "binary:logistic", "multi:softprob"))
    params = job.translated(names, supported)
    if job.case.predicts:
        xgb = importlib.import_module("xgboost")
        kind = xgb.XGBClassifier if job.classes else xgb.XGBRegressor
        trees = kind(n_estimators=job.case.rounds, **job.params).fit(table.X, table.y)
        model = importlib.import_module("daal4py.mb").convert_model(trees.get_booster())
    elif job.case.through not in ("estimator", "train") or table.weights is not None:
        raise Unsupported
    else:
        ensemble = importlib.import_module("daal4py.sklearn.ensemble")
        kind = ensemble.GBTDAALClassifier if job.classes else ensemble.GBTDAALRegressor
        model = kind(max_iterations=job.case.rounds, min_observations_in_leaf_node=1, **params)
        # It cannot train on missing values, so they become the lowest.
        lowest = {"nan": -1e6, "posinf": np.inf, "neginf": -np.inf}
        model.fit(np.nan_to_num(table.X, **lowest), table.y)
        own = model.predict_proba if job.classes else model.predict
        return Fitted(lambda X: own(np.nan_to_num(X, **lowest)))
    predict = model.predict_proba if job.classes else model.predict
    return Fitted(predict, lambda X: model.predict(X, pred_contribs=True))


LIBRARIES = {each.__name__: each for each in (leanboost, xgboost, lightgbm, catboost, onedal)}


def test_loss(job: Job, fitted: Fitted) -> float:
    """The loss that the objective trains, or for ranking and Cox, one less a rank statistic."""
    if fitted.predict is None:
        assert fitted.loss is not None
        return fitted.loss
    y, objective = job.table.y_test, job.params["objective"]
    p = np.asarray(fitted.predict(job.table.X_test), dtype=np.float64)
    metrics = importlib.import_module("sklearn.metrics")
    losses: dict[str, Callable[[], Any]] = {
        "reg:squarederror": lambda: np.sqrt(np.mean((y - p) ** 2)),
        "reg:absoluteerror": lambda: np.mean(abs(y - p)),
        "reg:quantileerror": lambda: metrics.mean_pinball_loss(y, p, alpha=0.9),
        "count:poisson": lambda: metrics.mean_poisson_deviance(y, p),
        "reg:tweedie": lambda: metrics.mean_tweedie_deviance(y, p, power=1.5),
        "survival:aft": lambda: np.sqrt(np.mean(np.log(y / p) ** 2)),
        "survival:cox": lambda: 1 + importlib.import_module("scipy.stats").kendalltau(y, p)[0],
        "rank:ndcg": lambda: (
            1 - metrics.ndcg_score((2**y - 1).reshape(-1, QUERY_ROWS), p.reshape(-1, QUERY_ROWS))
        ),
    }
    if job.classes:
        return float(
            metrics.log_loss(
                y, p / p.sum(1)[:, None] if p.ndim > 1 else p, labels=range(job.classes)
            )
        )
    return float(losses[objective]())
