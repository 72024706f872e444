"""A model, and while it trains, the cache that training needs."""

from __future__ import annotations

import json
import operator
from collections.abc import Iterator, Sequence
from typing import Any, Self, SupportsIndex, TypeAlias

from . import _core
from ._custom import TRAINING_SET, Custom, Metric, Objective, step_from
from ._fitted import ModelMethods, encode_path
from ._settings import canonical, to_settings
from ._types import FilePath, Parameters, Settings, ValuesLike
from .dataset import Dataset, require_dataset
from .errors import InvalidArgumentError, InvalidStateError

ModelSource: TypeAlias = "Booster | FilePath | bytes | bytearray"


class Booster(ModelMethods):
    """A model that can be trained round by round.

    From being given data until :meth:`reset`, or the end of a ``with`` block, it holds a training
    cache. :func:`train` and the estimators return Boosters that hold none.

    Parameters
    ----------
    params : dict or list of pairs, optional
    cache : Dataset or list of Dataset, optional
        The training set, then any sets to evaluate on.
    model_file : path, bytes or Booster, optional
        A model to start from.
    """

    def __init__(
        self,
        params: Parameters | None = None,
        cache: Dataset | Sequence[Dataset] | None = None,
        model_file: ModelSource | None = None,
    ) -> None:
        self._settings = canonical(to_settings(params))
        self._attributes: dict[str, str] = {}
        self._finished = None if model_file is None else read_model(model_file)
        self._trainer: _core.Trainer | None = None
        self._datasets: list[Dataset] = []  # the training set, then the others
        self._handles: list[_core.Dataset] = []  # theirs when attached; a setter makes a new one
        datasets = cache if isinstance(cache, Sequence) else [] if cache is None else [cache]
        if datasets:
            self._attach([require_dataset(each, "cache") for each in datasets])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.reset()

    def reset(self) -> Self:
        """Free the training cache and let go of the Datasets. The model stays."""
        trainer = self._trainer
        if trainer is not None:
            trainer.reset()
            self._finished = trainer.model()
        self._trainer, self._handles, self._datasets = None, [], []
        return self

    def set_param(self, params: Parameters | str, value: Any = None) -> None:
        """Change one parameter, or several, from the next round on."""
        changes = to_settings({params: value} if isinstance(params, str) else params)
        settings = canonical(_core.merge_settings(list(self._settings.items()), changes))
        if (trainer := self._trainer) is not None:
            trainer.set_params(changes)
        self._settings = settings

    def load_config(self, config: str) -> None:
        """Set the parameters that :meth:`save_config` gave."""
        self.set_param(json.loads(config))

    def update(
        self,
        dtrain: Dataset | None = None,
        iteration: int | None = None,
        fobj: Objective | None = None,
    ) -> None:
        """Add one round.

        Parameters
        ----------
        dtrain : Dataset, optional
            Needed only to change the data, or to go on after :meth:`reset`.
        iteration : int, optional
            Accepted for XGBoost's scripts; the Booster counts its own rounds.
        fobj : callable, optional
            ``fobj(margins, dtrain)`` gives the gradients and hessians, weighted.
        """
        trainer = self._trainer_on(dtrain, custom=fobj is not None)
        Custom(fobj, datasets={TRAINING_SET: self._datasets[0]}).step(trainer)

    def boost(
        self,
        dtrain: Dataset | None = None,
        iteration: int | None = None,
        grad: ValuesLike = None,
        hess: ValuesLike = None,
        *,
        fobj: Objective | None = None,
    ) -> None:
        """Add one round from weighted gradients and hessians, a column per output, or `fobj`."""
        if (grad is None) != (hess is None) or (grad is None) == (fobj is None):
            raise InvalidArgumentError("give grad and hess, or else fobj")
        if fobj is None:
            step_from(self._trainer_on(dtrain, custom=True), grad, hess)
        else:
            self.update(dtrain, iteration, fobj)

    def eval(self, data: Dataset, name: str = "eval", iteration: int = 0) -> str:
        """Score one Dataset, as :meth:`eval_set` does."""
        return self.eval_set([(data, name)], iteration)

    def eval_set(
        self,
        evals: Sequence[tuple[Dataset, str]],
        iteration: int = 0,
        feval: Metric | None = None,
        output_margin: bool = True,
    ) -> str:
        """Score named Datasets, in a line of tab-separated ``name-metric:value`` items.

        ``feval(predictions, dataset)`` adds a metric, and gets margins if `output_margin`.
        """
        datasets = [require_dataset(data, "each of evals") for data, _ in evals]
        if not (self._datasets and self._is_training()):
            if not datasets:
                return f"[{iteration}]"
            with Booster(self._settings, datasets, self) as scorer:
                return scorer.eval_set(evals, iteration, feval, output_margin)
        if new := [each for each in datasets if each._handle not in self._handles]:
            self._attach(self._datasets + new)
        metrics = () if feval is None else (feval,)
        custom = Custom(None, metrics, output_margin, dict(enumerate(self._datasets)))
        trainer, handles = self._trainer_on(None), self._handles  # reset() replaces the list
        scores = custom.evaluate(trainer)
        items = [
            f"\t{name}-{score.metric}:{score.value}"
            for data, name in evals
            for score in scores
            if score.set == _set_name(handles.index(data._handle))
        ]
        return f"[{iteration}]" + "".join(items)

    def num_boosted_rounds(self) -> int:
        """Give the number of rounds in the model."""
        if (trainer := self._trainer) is not None:
            return trainer.rounds()
        return 0 if self._finished is None else self._finished.rounds

    @property
    def best_iteration(self) -> int:
        """The best round, from 0. It exists only after early stopping."""
        return int(self._after_early_stopping("best_iteration"))

    @property
    def best_score(self) -> float:
        """The score of the best round. It exists only after early stopping."""
        return float(self._after_early_stopping("best_score"))

    @property
    def feature_names(self) -> list[str] | None:
        """The columns' names, if they have any."""
        return self._model().schema.names

    @feature_names.setter
    def feature_names(self, names: Sequence[str] | None) -> None:
        if self._is_training():
            raise InvalidStateError("reset() the Booster before renaming its columns")
        texts = [] if names is None else [str(name) for name in names]
        self._finished = self.reset()._model().with_schema(names=texts)

    def attributes(self) -> dict[str, str]:
        """Give the notes of :meth:`set_attr`, with the best round and score if there are any."""
        model = self._model()
        best = {"best_iteration": model.best_round, "best_score": model.best_score}
        return {key: str(each) for key, each in best.items() if each is not None} | self._attributes

    def attr(self, key: str) -> str | None:
        """Give one of :meth:`attributes`, or None."""
        return self.attributes().get(key)

    def set_attr(self, **notes: Any) -> None:
        """Keep notes as text, or drop them with None. They are pickled, but not in model files."""
        merged = self._attributes | notes
        self._attributes = {key: str(each) for key, each in merged.items() if each is not None}

    def load_model(self, fname: ModelSource) -> None:
        """Replace the model with a file's, or with the bytes of :meth:`save_raw`."""
        model = read_model(fname)
        self.reset()
        self._finished = model
        self._attributes = {}

    def copy(self) -> Booster:
        """Give a Booster with the same model and parameters, and no training cache."""
        return self._around(self._model_if_any())

    def __copy__(self) -> Booster:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Booster:
        return self.copy()

    def __getitem__(self, rounds: SupportsIndex | slice) -> Booster:
        model = self._model()
        if isinstance(rounds, slice):
            chosen = range(model.rounds)[rounds]
        else:
            first = range(model.rounds)[operator.index(rounds)]
            chosen = range(first, first + 1)
        if not chosen or chosen.step < 0:
            raise InvalidArgumentError("a slice must take at least one round, in rising order")
        return self._around(model.slice(chosen.start, chosen.stop, chosen.step))

    def __iter__(self) -> Iterator[Booster]:
        return (self[i] for i in range(self.num_boosted_rounds()))

    def __getstate__(self) -> dict[str, Any]:
        model = self._model_if_any()
        return {
            "model": None if model is None else model.to_bytes(),
            "params": self._settings,
            "attributes": self._attributes,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Booster.__init__(self, state["params"], model_file=state["model"])
        self._attributes = state["attributes"]

    def _model_if_any(self) -> _core.Model | None:
        trainer = self._trainer
        return self._finished if trainer is None else trainer.model()

    def _model(self) -> _core.Model:
        model = self._model_if_any()
        if model is None:
            raise InvalidStateError("this Booster has no model yet: train it, or load one")
        return model

    def _around(self, model: _core.Model | None) -> Booster:
        other = Booster(self._settings)
        other._finished = model
        other._attributes = dict(self._attributes)
        return other

    def _after_early_stopping(self, key: str) -> str:
        value = self.attr(key)
        if value is None:
            raise AttributeError(f"{key} exists only after early stopping")
        return value

    def _is_training(self) -> bool:
        trainer = self._trainer
        return trainer is not None and trainer.is_training()

    def _attach(self, datasets: list[Dataset]) -> None:
        """Replace the training cache. Every set can be scored, the training set included."""
        self.reset()
        handles = [each._handle for each in datasets]
        evals = [(_set_name(i), handle) for i, handle in enumerate(handles)]
        settings = settings_for(datasets[0], self._settings)
        self._trainer = _core.Trainer(settings, handles[0], evals, 0.0, self._finished, None)
        self._handles, self._datasets = handles, datasets

    def _trainer_on(self, dtrain: Dataset | None, custom: bool = False) -> _core.Trainer:
        """Give the Trainer, made anew if the data or the kind of objective has changed."""
        datasets = self._datasets
        if dtrain is not None:
            datasets = [require_dataset(dtrain, "dtrain"), *datasets[1:]]
        if not datasets:
            raise InvalidStateError("this Booster has no training data: pass it a Dataset")
        if custom and "objective" not in self._settings and self.num_boosted_rounds() == 0:
            self.reset()
            self._finished = None
            self.set_param("objective", "custom")
        if not self._is_training() or [each._handle for each in datasets] != self._handles:
            self._attach(datasets)
        if (trainer := self._trainer) is None:
            raise InvalidStateError("this Booster was reset by another thread")
        return trainer


def settings_for(dataset: Dataset, settings: dict[str, str]) -> Settings:
    """Lay the caller's settings over those that come with a Dataset."""
    return _core.merge_settings(dataset._training_settings(), list(settings.items()))


def read_model(source: Any) -> _core.Model:
    """Give the model of a Booster, an estimator, a file or its bytes."""
    if hasattr(source, "get_booster"):
        source = source.get_booster()
    if isinstance(source, Booster):
        return source._model()
    if isinstance(source, bytes | bytearray | memoryview):
        return _core.Model.from_bytes(bytes(source))
    return _core.Model.load(encode_path(source))


def _set_name(index: int) -> str:
    return f"set_{index}"
