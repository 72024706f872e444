"""A model, and while it trains, the cache that training needs."""

from __future__ import annotations

import json
import operator
from collections.abc import Iterator, Sequence
from typing import Any, Self, SupportsIndex, TypeAlias

from . import _core, _model_files
from ._custom import Custom, Metric, Objective
from ._fitted import ModelMethods
from ._settings import to_settings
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
        model = None if model_file is None else read_model(model_file)
        self._handle = _core.Booster(model, settings := to_settings(params))
        if model is not None and cache is None:
            self._handle.set_params(settings)  # no training will act on them, or refuse them
        self._dtrain: Dataset | None = None
        datasets = cache if isinstance(cache, Sequence) else [] if cache is None else [cache]
        if handles := [require_dataset(each, "cache")._handle for each in datasets]:
            self._handle.use(handles, datasets[0]._training_settings())
            self._dtrain = datasets[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.reset()

    def reset(self) -> Self:
        """Free the training cache and let go of the Datasets. The model ends as a fit's does."""
        self._handle.reset()
        self._dtrain = None
        return self

    def set_param(self, params: Parameters | str, value: Any = None) -> None:
        """Change one parameter, or several, from the next round on."""
        self._handle.set_params(to_settings({params: value} if isinstance(params, str) else params))

    def load_config(self, config: str) -> None:
        """Set the parameters that :meth:`save_config` gave."""
        self.set_param(json.loads(config))

    def update(
        self,
        dtrain: Dataset | None = None,
        iteration: int | None = None,
        fobj: Objective | None = None,
    ) -> bool:
        """Add one round, unless early stopping has ended training.

        Parameters
        ----------
        dtrain : Dataset, optional
            Needed only to change the data, or to go on after :meth:`reset`.
        iteration : int, optional
            Accepted for XGBoost's scripts; the Booster counts its own rounds.
        fobj : callable, optional
            ``fobj(margins, dtrain)`` gives the gradients and hessians, weighted.

        Returns
        -------
        bool
            Whether ``early_stopping_rounds``, which watches the last set of `cache`, has ended it.
        """
        if dtrain is not None:
            require_dataset(dtrain, "dtrain").num_row()  # refuses one that is closed
        if (data := dtrain or self._dtrain) is None:
            raise InvalidStateError("this Booster has no training data: pass it a Dataset")
        custom = fobj and Custom(fobj, datasets=[data])
        stopped = self._handle.step(data._handle, data._training_settings(), custom)
        self._dtrain = data
        return stopped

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
        if fobj is None and dict(self._handle.given()).get("class_weight"):
            raise InvalidArgumentError("class_weight cannot weigh grad and hess: give fobj instead")
        self.update(dtrain, iteration, fobj or (lambda margins, data: (grad, hess)))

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
        custom = Custom(None, [feval] if feval else [], datasets, True, output_margin)
        items = (
            f"\t{name}-{score.metric}:{score.value}"
            for (_, name), scores in zip(evals, self._score(datasets, custom), strict=True)
            for score in scores
        )
        return f"[{iteration}]" + "".join(items)

    def num_boosted_rounds(self) -> int:
        """Give the number of rounds in the model."""
        return self._handle.rounds()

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
        if self._handle.is_training():
            raise InvalidStateError("reset() the Booster before renaming its columns")
        texts = [] if names is None else [str(name) for name in names]
        self._handle.set_model(self._model().with_names(texts))

    def attributes(self) -> dict[str, str]:
        """Give the notes of :meth:`set_attr`, with the best round and score if there are any."""
        model = self._model()
        best = {"best_iteration": model.best_round, "best_score": model.best_score}
        return _as_text(best) | self._handle.notes()

    def attr(self, key: str) -> str | None:
        """Give one of :meth:`attributes`, or None."""
        return self.attributes().get(key)

    def set_attr(self, **notes: Any) -> None:
        """Keep notes as text, or drop them with None. They are saved with the model."""
        self._handle.set_notes(_as_text(self._handle.notes() | notes))

    def load_model(self, fname: ModelSource) -> None:
        """Replace the model with that of a file or its bytes, which may be XGBoost's."""
        self._handle.set_model(read_model(fname))
        self._dtrain = None

    def copy(self) -> Self:
        """Give a Booster with the same model and parameters, and no training cache."""
        return self._around(self._handle.model())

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
        model = self._handle.model()
        return {
            "model": None if model is None else model.to_bytes(as_object=True),
            "params": dict(self._handle.given()),
            "attributes": self._handle.notes(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        model = None if state["model"] is None else read_model(state["model"])
        self._handle, self._dtrain = _core.Booster(model, to_settings(state["params"])), None
        self._handle.set_notes(state["attributes"])

    def _around(self, model: _core.Model | None) -> Self:
        other = type(self)()
        other._handle = _core.Booster(model, self._handle.given())
        if model is None:
            other._handle.set_notes(self._handle.notes())
        return other

    def _after_early_stopping(self, key: str) -> str:
        if (value := self.attr(key)) is None:
            raise AttributeError(f"{key} exists only after early stopping")
        return value

    def _score(self, datasets: Sequence[Dataset], custom: Custom) -> list[list[_core.Score]]:
        return self._handle.score([each._handle for each in datasets], custom)


def booster_of(handle: _core.Booster) -> Booster:
    """Wrap one of the core's."""
    booster = Booster()
    booster._handle = handle
    return booster


def read_model(source: Any) -> _core.Model:
    """Give the model of a Booster, an estimator, a file or its bytes."""
    if hasattr(source, "get_booster"):
        source = source.get_booster()
    if isinstance(source, Booster):
        return source._model()
    return _model_files.load(source)


def over_pending(source: Any, settings: Settings) -> Settings:
    """Lay a call's settings over those that were set on the model that it goes on from."""
    if hasattr(source, "get_booster"):
        source = source.get_booster()
    pending = source._handle.pending() if isinstance(source, Booster) else None
    return _core.merge_settings(pending, settings) if pending else settings


def _as_text(notes: dict[str, Any]) -> dict[str, str]:
    return {key: str(each) for key, each in notes.items() if each is not None}
