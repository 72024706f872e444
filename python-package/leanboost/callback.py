"""Code that runs between rounds."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from . import _core, _types
from ._model_files import encode_path
from ._settings import whole_number
from .booster import Booster
from .errors import InvalidArgumentError

__all__ = [
    "EarlyStopping",
    "EvaluationMonitor",
    "LearningRateScheduler",
    "OptunaPruning",
    "TrainingCallback",
    "TrainingCheckPoint",
]


class TrainingCallback:
    """The base of callbacks: override any of the four methods.

    `model` is the Booster, `epoch` counts this call's rounds from 0, and `evals_log` maps each
    set's name to each metric's values so far. :func:`~leanboost.cv` says what differs there.
    """

    EvalsLog: TypeAlias = _types.EvalsLog

    def before_training(self, model: Any) -> Any:
        """Run before the first round, and return the model."""
        return model

    def after_training(self, model: Any) -> Any:
        """Run after the last round, and return the model to keep."""
        return model

    def before_iteration(self, model: Any, epoch: int, evals_log: _types.EvalsLog) -> bool:
        """Run before each round. Return True to stop."""
        return False

    def after_iteration(self, model: Any, epoch: int, evals_log: _types.EvalsLog) -> bool:
        """Run after each round has been scored. Return True to stop."""
        return False


class LearningRateScheduler(TrainingCallback):
    """Set the learning rate of each round.

    Parameters
    ----------
    learning_rates : callable or sequence
        The rate of round `epoch` is ``learning_rates(epoch)`` or ``learning_rates[epoch]``.
    """

    def __init__(self, learning_rates: Callable[[int], float] | Sequence[float]) -> None:
        self.learning_rates = learning_rates

    def before_iteration(self, model: Any, epoch: int, evals_log: _types.EvalsLog) -> bool:
        """Set the rate."""
        rates = self.learning_rates
        if not callable(rates) and epoch >= len(rates):
            raise InvalidArgumentError(f"learning_rates has no rate for round {epoch}")
        model.set_param("learning_rate", rates(epoch) if callable(rates) else rates[epoch])
        return False


class EarlyStopping(TrainingCallback):
    """Stop when a metric has not improved for some rounds, and keep the model of the best one.

    It hands the fit a rule, which works as ``early_stopping_rounds`` does.

    Parameters
    ----------
    rounds : int
    metric_name, data_name : str, optional
        What to watch. The default is the last metric on the last set.
    maximize : bool, optional
        The default follows the metric's name.
    save_best : bool
        Accepted for XGBoost's scripts: the best model is always the one kept.
    min_delta : float
        The least change that counts as an improvement.
    """

    def __init__(
        self,
        rounds: int,
        *,
        metric_name: str | None = None,
        data_name: str | None = None,
        maximize: bool | None = None,
        save_best: bool = True,
        min_delta: float = 0.0,
    ) -> None:
        if not min_delta >= 0:
            raise InvalidArgumentError(f"min_delta cannot be {min_delta}")
        self.rounds = whole_number(rounds, "rounds", 2**32)
        self.metric_name = metric_name
        self.data_name = data_name
        self.maximize = maximize
        self.min_delta = min_delta

    def _rule(self) -> _types.StoppingRule:
        names = self.data_name or "", self.metric_name or ""
        return self.rounds, self.maximize, *names, self.min_delta


class EvaluationMonitor(TrainingCallback):
    """Print the scores every `period` rounds, and after the last.

    Parameters
    ----------
    rank : int
        Accepted for XGBoost's scripts.
    period : int
    show_stdv : bool
        In cross-validation, add the deviation over the folds.
    logger : callable
        Takes each line.
    """

    def __init__(
        self,
        rank: int = 0,
        period: int = 1,
        show_stdv: bool = False,
        logger: Callable[[str], object] = print,
    ) -> None:
        if period < 1:
            raise InvalidArgumentError(f"period must be at least 1, not {period}")
        self.period = period
        self.show_stdv = show_stdv
        self.logger = logger
        self._unprinted = ""

    def after_iteration(self, model: Any, epoch: int, evals_log: _types.EvalsLog) -> bool:
        """Print this round's line if it is due."""
        items = [
            f"\t{name}-{metric}:{self._format(values[-1])}"
            for name, metrics in evals_log.items()
            for metric, values in metrics.items()
        ]
        self._unprinted = f"[{epoch}]" + "".join(items) if items else ""
        if epoch % self.period == 0:
            self._flush()
        return False

    def after_training(self, model: Any) -> Any:
        """Print the last round's line if it was not due."""
        self._flush()
        return model

    def _format(self, score: float | tuple[float, float]) -> str:
        if not isinstance(score, tuple):
            return f"{score:.5f}"
        return f"{score[0]:.5f}+{score[1]:.5f}" if self.show_stdv else f"{score[0]:.5f}"

    def _flush(self) -> None:
        if self._unprinted:
            self.logger(self._unprinted)
        self._unprinted = ""


class OptunaPruning(TrainingCallback):
    """Report each round's score to an Optuna trial, and end the fit if the trial is pruned.

    Parameters
    ----------
    trial : optuna.Trial
    observation_key : str, optional
        What to report, as in ``"validation_0-rmse"``. The default is the last metric on the last
        set. In cross-validation it is the mean over the folds.
    """

    def __init__(self, trial: Any, observation_key: str | None = None) -> None:
        self.trial = trial
        self.observation_key = observation_key

    def after_iteration(self, model: Any, epoch: int, evals_log: _types.EvalsLog) -> bool:
        """Raise ``optuna.TrialPruned`` if the pruner says so."""
        import optuna

        scores = {
            f"{name}-{metric}": values[-1]
            for name, metrics in evals_log.items()
            for metric, values in metrics.items()
        }
        key = self.observation_key or next(reversed(scores), "of an evaluation set")
        if key not in scores:
            raise InvalidArgumentError(f"there is no score {key}; the fit has {list(scores)}")
        score = scores[key]
        self.trial.report(score[0] if isinstance(score, tuple) else score, epoch)
        if self.trial.should_prune():
            raise optuna.TrialPruned(f"pruned at round {epoch}")
        return False


class TrainingCheckPoint(TrainingCallback):
    """Save the model at intervals. Training on from a file gives the bits of an unbroken run.

    The file ``{name}_{i}.lbm``, or ``.pkl``, holds rounds 0 to ``i``. Each is written atomically.

    Parameters
    ----------
    directory : path
        Made if it does not exist.
    name : str
    as_pickle : bool
        Pickle the Booster, with its parameters, instead of saving the model.
    interval : int
        Save after each round whose number is a multiple of this, other than 0.
    """

    default_format = "lbm"

    def __init__(
        self,
        directory: _types.FilePath,
        name: str = "model",
        as_pickle: bool = False,
        interval: int = 100,
    ) -> None:
        if interval < 1:
            raise InvalidArgumentError(f"interval must be at least 1, not {interval}")
        self.directory = Path(directory)
        self.name = name
        self.as_pickle = as_pickle
        self.interval = interval

    def before_training(self, model: Any) -> Any:
        """Make the directory."""
        if not isinstance(model, Booster):
            raise InvalidArgumentError("cross-validation has no one model to checkpoint")
        self.directory.mkdir(parents=True, exist_ok=True)
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: _types.EvalsLog) -> bool:
        """Save the model if it is due."""
        last = model.num_boosted_rounds() - 1
        if last == 0 or last % self.interval:
            return False
        stem = f"{self.name}_{last}"
        if self.as_pickle:
            _core.save_bytes(pickle.dumps(model), encode_path(self.directory / f"{stem}.pkl"))
        else:
            model.save_model(self.directory / f"{stem}.{self.default_format}")
        return False
