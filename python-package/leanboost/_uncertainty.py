"""Predictions that say how sure a model is, for Boosters and estimators alike."""

from . import _core
from ._predict import predict_uncertainty
from ._types import Floats, TableLike, ValuesLike


class UncertaintyMethods:
    """Intervals and survival curves. `base_margin` and `offset` are those of ``predict``."""

    def _model_and_params(self) -> tuple[_core.Model, _core.Params]:
        raise NotImplementedError

    def predict_interval(
        self,
        X: TableLike,
        level: float = 0.9,
        *,
        base_margin: ValuesLike = None,
        offset: ValuesLike = None,
    ) -> Floats:
        """Give two columns, between which a share `level` of new targets lie.

        The model must have been trained with ``intervals=True``.
        """
        return self._uncertainty(X, _core.Uncertainty.interval, [level], base_margin, offset)

    def predict_survival(
        self,
        X: TableLike,
        times: ValuesLike,
        *,
        base_margin: ValuesLike = None,
        offset: ValuesLike = None,
    ) -> Floats:
        """Give each row's chance of no event by each of `times`, from a Cox or AFT model."""
        return self._uncertainty(X, _core.Uncertainty.survival, times, base_margin, offset)

    def predict_survival_time(
        self,
        X: TableLike,
        p: ValuesLike = 0.5,
        *,
        base_margin: ValuesLike = None,
        offset: ValuesLike = None,
    ) -> Floats:
        """Give the time by which each row's event has each chance `p`: the median by default.

        It is NaN where a Cox model's curve never falls that far.
        """
        return self._uncertainty(X, _core.Uncertainty.survival_time, p, base_margin, offset)

    def _uncertainty(
        self,
        X: TableLike,
        kind: _core.Uncertainty,
        at: ValuesLike,
        base_margin: ValuesLike,
        offset: ValuesLike,
    ) -> Floats:
        model, params = self._model_and_params()
        return predict_uncertainty(model, X, kind, at, params, (base_margin, offset))
