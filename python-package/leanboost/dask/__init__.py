"""Training and prediction on a Dask cluster. The model is the one that a single process gives."""

from ._data import DaskDataset
from ._estimators import DaskLeanBoostClassifier, DaskLeanBoostRegressor
from ._prediction import predict
from ._training import TrainingResult, train
from ._worker import WorkerReport

__all__ = [
    "DaskDataset",
    "DaskLeanBoostClassifier",
    "DaskLeanBoostRegressor",
    "TrainingResult",
    "WorkerReport",
    "predict",
    "train",
]
