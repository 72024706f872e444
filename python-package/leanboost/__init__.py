"""Gradient-boosted trees with planned memory and the same model on every device."""

from . import callback
from .booster import Booster
from .cross_validation import cv
from .dataset import Dataset
from .device import DeviceArray
from .errors import (
    ClusterError,
    DeviceError,
    FileError,
    InvalidArgumentError,
    InvalidStateError,
    LeanBoostError,
    ModelFormatError,
    OutOfMemoryError,
)
from .exchange import from_lightgbm, from_xgboost, to_xgboost, xgboost_levels
from .forecasting import LeanBoostForecaster
from .planning import Plan, plan
from .plotting import (
    plot_importance,
    plot_learning_curves,
    plot_plan,
    plot_shap_dependence,
    plot_shap_summary,
    plot_tree,
    shap_explanation,
)
from .runtime import (
    BuildInfo,
    DeviceCheck,
    MemoryUsage,
    build_info,
    check_device,
    memory_usage,
    reset_peak_memory,
)
from .sklearn import LeanBoostClassifier, LeanBoostModel, LeanBoostRanker, LeanBoostRegressor
from .sources import Source, scan_batches, scan_parquet
from .training import train

__version__ = "0.1.0"

__all__ = [
    "Booster",
    "BuildInfo",
    "ClusterError",
    "Dataset",
    "DeviceArray",
    "DeviceCheck",
    "DeviceError",
    "FileError",
    "InvalidArgumentError",
    "InvalidStateError",
    "LeanBoostClassifier",
    "LeanBoostError",
    "LeanBoostForecaster",
    "LeanBoostModel",
    "LeanBoostRanker",
    "LeanBoostRegressor",
    "MemoryUsage",
    "ModelFormatError",
    "OutOfMemoryError",
    "Plan",
    "Source",
    "build_info",
    "callback",
    "check_device",
    "cv",
    "from_lightgbm",
    "from_xgboost",
    "memory_usage",
    "plan",
    "plot_importance",
    "plot_learning_curves",
    "plot_plan",
    "plot_shap_dependence",
    "plot_shap_summary",
    "plot_tree",
    "reset_peak_memory",
    "scan_batches",
    "scan_parquet",
    "shap_explanation",
    "to_xgboost",
    "train",
    "xgboost_levels",
]
