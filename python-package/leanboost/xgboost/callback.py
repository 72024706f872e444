"""XGBoost's callbacks."""

from typing import Any

from .. import callback
from .._types import EvalsLog
from ..callback import EarlyStopping, EvaluationMonitor, LearningRateScheduler, TrainingCallback
from .core import renamed

__all__ = [
    "EarlyStopping",
    "EvaluationMonitor",
    "LearningRateScheduler",
    "TrainingCallback",
    "TrainingCheckPoint",
]


class TrainingCheckPoint(callback.TrainingCheckPoint):
    """Save the model at intervals, as a .ubj file or a pickle."""

    default_format = "ubj"

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        """Save the model if it is due."""
        return super().after_iteration(renamed(model), epoch, evals_log)
