"""The estimators, over Dask collections."""

import copy
import functools
from collections.abc import Callable
from typing import Any, Self

import distributed

from .._estimator import LeanBoostModel, Rows
from .._settings import canonical, to_settings
from .._types import ValuesLike
from ..booster import over_pending, read_model
from ..errors import InvalidArgumentError
from ..planning import Plan
from ..sklearn import LeanBoostClassifier, LeanBoostRegressor
from ..training import Hooks, Request
from ._data import DaskDataset, client_or_current, is_collection, is_frame
from ._prediction import map_rows
from ._training import train_on_cluster
from ._worker import SharedRows


class DaskModel(LeanBoostModel):
    """What the Dask estimators add. It comes before the one-process estimator among their bases."""

    _client: distributed.Client | None = None
    _one_process: type[LeanBoostModel]

    @property
    def client(self) -> distributed.Client:
        """The client to train with: the current one, unless one is set. It is not pickled."""
        return client_or_current(self._client)

    @client.setter
    def client(self, client: distributed.Client | None) -> None:
        self._client = client

    def __getstate__(self) -> dict[str, Any]:
        return {name: each for name, each in super().__getstate__().items() if name != "_client"}

    def plan(self, *arguments: Any, **more: Any) -> Plan:
        """Refuse: each worker plans for its own rows, when it is given them."""
        raise InvalidArgumentError(
            "each worker plans for itself; for its need, give leanboost.plan one worker's rows"
        )

    def predict(self, X: Any, output_margin: bool = False, **options: Any) -> Any:
        """Predict, lazily for a Dask collection, as :func:`leanboost.dask.predict` does."""
        return self._map(self._one_process.predict, X, output_margin=output_margin, **options)

    def apply(self, X: Any, iteration_range: tuple[int, int] | None = None, **options: Any) -> Any:
        """Give the leaf that each row reaches in each tree, lazily for a Dask collection."""
        return self._map(LeanBoostModel.apply, X, iteration_range=iteration_range, **options)

    def _map(self, method: Callable[..., Any], X: Any, **options: Any) -> Any:
        if not is_collection(X):
            return method(self, X, **options)
        self.get_booster()
        return map_rows(method, self._for_workers(), X, options)

    def _for_workers(self) -> Self:
        """Give a copy without what only the client has a use for."""
        other = copy.copy(self)
        other.callbacks = None
        return other

    def _fit(
        self,
        training: Rows,
        evals: list[Rows] | float,
        verbose: bool | int | None,
        xgb_model: Any,
        feature_weights: ValuesLike,
    ) -> Self:
        client = self.client
        canonical(to_settings(self.get_xgb_params()))  # refuses bad parameters before any work
        if pending := over_pending(xgb_model, []):
            raise InvalidArgumentError(f"set {pending[0][0]} on the estimator, not on xgb_model")
        listed = evals if isinstance(evals, list) else []
        own_rows = [not _same_collections(rows, training) for rows in listed]
        others = [rows for rows, own in zip(listed, own_rows, strict=True) if own]
        prepare = functools.partial(
            _prepare,
            self._one_process(
                **self.get_params() | {"callbacks": None, "categorical_feature": None}
            ),
            own_rows if isinstance(evals, list) else evals,
            None if xgb_model is None else read_model(xgb_model).to_bytes(as_object=True),
            feature_weights,
        )
        sets = [_dataset(client, training, self._types(_features_of(training)))]
        sets += [_dataset(client, rows, None) for rows in others]
        result, labels = train_on_cluster(client, sets, prepare, Hooks(self.callbacks, verbose))
        self._adopt(result["booster"], result["history"], labels)
        self.workers_ = result["workers"]
        return self


class DaskLeanBoostClassifier(DaskModel, LeanBoostClassifier):
    """:class:`~leanboost.LeanBoostClassifier` over Dask arrays and frames, with the same model.

    ``fit`` takes Dask collections wherever that takes rows, and `y` may name a column of `X`.

    Attributes
    ----------
    client : distributed.Client
    workers_ : dict
        Each worker's rows, and the bytes that it sent.
    """

    _one_process = LeanBoostClassifier

    def predict_proba(self, X: Any, *arguments: Any, **options: Any) -> Any:
        """Give each row's probabilities, lazily for a Dask collection."""
        names = ("validate_features", "base_margin", "iteration_range")
        options |= zip(names, arguments, strict=False)
        return self._map(LeanBoostClassifier.predict_proba, X, **options)


class DaskLeanBoostRegressor(DaskModel, LeanBoostRegressor):
    """:class:`~leanboost.LeanBoostRegressor` over Dask arrays and frames, with the same model.

    ``fit`` takes Dask collections wherever that takes rows, and `y` may name a column of `X`.

    Attributes
    ----------
    client : distributed.Client
    workers_ : dict
        Each worker's rows, and the bytes that it sent.
    """

    _one_process = LeanBoostRegressor


def _features_of(rows: Rows) -> Any:
    """Leave out the columns that are named as targets."""
    data, targets = rows
    named = [name for name in vars(targets).values() if isinstance(name, str)]
    return data.drop(columns=named, errors="ignore") if named and is_frame(data) else data


def _dataset(client: distributed.Client, rows: Rows, types: Any) -> DaskDataset:
    data, targets = rows
    return DaskDataset(
        client,
        data,
        targets.label,
        weight=targets.weight,
        base_margin=targets.base_margin,
        offset=targets.offset,
        holdout_groups=targets.holdout_groups,
        feature_types=types,
    )


def _same_collections(one: Rows, other: Rows) -> bool:
    """Recognise the training set among the evaluation sets, where it then costs no memory."""
    pairs = zip(vars(one[1]).values(), vars(other[1]).values(), strict=True)
    return one[0] is other[0] and all(
        a is b or (isinstance(a, str) and isinstance(b, str) and a == b) for a, b in pairs
    )


def _prepare(
    estimator: LeanBoostModel,
    own_rows: list[bool] | float,
    start: bytes | None,
    feature_weights: ValuesLike,
    sets: list[SharedRows],
) -> Request:
    training = estimator._prepare(sets[0])
    others = iter(sets[1:])
    evals: list[Rows] | float
    if isinstance(own_rows, list):
        evals = [next(others) if own else training for own in own_rows]
    else:
        evals = own_rows
    return estimator._request(training, evals, start, feature_weights)
