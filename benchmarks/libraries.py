"""Each library behind one interface, at settings matched to XGBoost's."""

import dataclasses
import importlib
import importlib.util
from collections.abc import Callable
from typing import Any

import numpy as np

PEERS = ("xgboost", "lightgbm", "catboost", "falcata")
# LightGBM's published builds have no CUDA, and Falcata is made for it.
DEVICES = {"lightgbm": ("cpu",), "falcata": ("cuda",)}


@dataclasses.dataclass(frozen=True)
class Run:
    library: str
    settings: dict[str, Any]
    classes: int  # 0: regression
    device: str
    threads: int


@dataclasses.dataclass(frozen=True)
class Fitted:
    """`predict` gives values or probabilities, and `explain` SHAP contributions."""

    predict: Callable[[Any], Any]
    explain: Callable[[Any], Any]


def is_installed(library: str) -> bool:
    return importlib.util.find_spec(library) is not None


def runs_on(library: str, device: str) -> bool:
    return device in DEVICES.get(library, (device,))


def fit(run: Run, X: Any, y: np.ndarray) -> Fitted:
    trainers = {"leanboost": _leanboost, "xgboost": _xgboost, "catboost": _catboost}
    trainer = trainers.get(run.library, _like_lightgbm)
    return trainer(importlib.import_module(run.library), run, X, y)


def loss(y: np.ndarray, predictions: Any, classes: int) -> float:
    """RMSE, or log loss."""
    p = np.asarray(predictions, dtype=np.float64)
    if not classes:
        return float(np.sqrt(np.mean((y - p) ** 2)))
    if p.ndim == 1:
        p = np.column_stack([1 - p, p])
    return float(-np.mean(np.log(np.clip(p[np.arange(len(y)), y.astype(int)], 1e-15, 1))))


def _predictor(model: Any, run: Run) -> Callable[[Any], Any]:
    return model.predict_proba if run.classes else model.predict  # type: ignore[no-any-return]


def _leanboost(lb: Any, run: Run, X: Any, y: np.ndarray) -> Fitted:
    kind = lb.LeanBoostClassifier if run.classes else lb.LeanBoostRegressor
    model = kind(**run.settings, device=run.device, n_jobs=run.threads, verbosity=0).fit(X, y)
    booster = model.get_booster()
    # A table on the host is predicted there unless the call names a device.
    return Fitted(
        _predictor(model, run)
        if run.device == "cpu"
        else lambda X: booster.predict(X, device=run.device),
        lambda X: booster.predict(X, pred_contribs=True, device=run.device),
    )


def _xgboost(xgb: Any, run: Run, X: Any, y: np.ndarray) -> Fitted:
    settings = dict(run.settings)
    if settings.get("grow_policy") == "symmetric":  # it has none, so it grows its usual trees
        del settings["grow_policy"]
    if "min_data_in_leaf" in settings:  # the same thing under squared error
        settings["min_child_weight"] = settings.pop("min_data_in_leaf")
    kind = xgb.XGBClassifier if run.classes else xgb.XGBRegressor
    model = kind(**settings, device=run.device, n_jobs=run.threads).fit(X, y)
    booster = model.get_booster()
    if run.device == "cuda" and '"device":"cuda' not in booster.save_config():
        raise RuntimeError("this XGBoost fell back to the CPU")
    return Fitted(
        _predictor(model, run),
        lambda X: booster.predict(xgb.DMatrix(X, nthread=run.threads), pred_contribs=True),
    )


def _like_lightgbm(module: Any, run: Run, X: Any, y: np.ndarray) -> Fitted:
    settings = run.settings
    params = {
        "objective": {0: "regression", 2: "binary"}.get(run.classes, "multiclass"),
        "num_class": run.classes if run.classes > 2 else 1,
        "learning_rate": settings["learning_rate"],
        "max_depth": settings["max_depth"],
        "num_leaves": settings.get("max_leaves", min(2 ** settings["max_depth"], len(y), 2**17)),
        "max_bin": min(settings["max_bin"], 255),  # one more doubles the size of its cells
        "lambda_l2": settings["reg_lambda"],
        "min_sum_hessian_in_leaf": settings["min_child_weight"],
        "min_data_in_leaf": settings.get("min_data_in_leaf", 1),
        "device_type": run.device,
        "num_threads": run.threads,
        "verbosity": -1,
    }
    booster = module.train(params, module.Dataset(X, y), settings["n_estimators"])
    return Fitted(
        lambda X: booster.predict(X, num_threads=run.threads),
        lambda X: booster.predict(X, pred_contrib=True, num_threads=run.threads),
    )


def _catboost(cb: Any, run: Run, X: Any, y: np.ndarray) -> Fitted:
    """Its own symmetric trees, which stop at depth 16."""
    settings = run.settings
    model = (cb.CatBoostClassifier if run.classes else cb.CatBoostRegressor)(
        iterations=settings["n_estimators"],
        learning_rate=settings["learning_rate"],
        depth=min(settings["max_depth"], 16),
        border_count=min(settings["max_bin"] - 1, 254),
        l2_leaf_reg=settings["reg_lambda"],
        bootstrap_type="No",
        task_type="GPU" if run.device == "cuda" else "CPU",
        thread_count=run.threads,
        verbose=False,
        allow_writing_files=False,
    ).fit(X, y)
    predict = _predictor(model, run)
    return Fitted(
        lambda X: predict(X, thread_count=run.threads),  # type: ignore[call-arg]
        lambda X: model.get_feature_importance(
            cb.Pool(X), type="ShapValues", thread_count=run.threads
        ),
    )
