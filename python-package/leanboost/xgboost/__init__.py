"""leanboost under XGBoost's names: ``import leanboost.xgboost as xgb``.

XGBoost's habits hold here: 10 rounds, or 100 for an estimator; a sparse matrix's absent cells are
missing; and .json and .ubj files are in its format. docs/from-xgboost.md lists what differs.
"""

from .. import __version__, build_info
from . import callback, core, sklearn
from .config import config_context, get_config, set_config
from .core import Booster
from .data import DataIter, DMatrix, ExtMemQuantileDMatrix, QuantileDMatrix
from .plotting import plot_importance, plot_tree, to_graphviz
from .sklearn import (
    XGBClassifier,
    XGBModel,
    XGBRanker,
    XGBRegressor,
    XGBRFClassifier,
    XGBRFRegressor,
)
from .training import cv, train

__all__ = [
    "Booster",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "XGBClassifier",
    "XGBModel",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
    "__version__",
    "build_info",
    "callback",
    "config_context",
    "core",
    "cv",
    "get_config",
    "plot_importance",
    "plot_tree",
    "set_config",
    "sklearn",
    "to_graphviz",
    "train",
]
