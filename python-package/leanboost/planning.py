"""The working memory of a training run, known before it starts."""

import dataclasses
from collections.abc import Sequence

from . import _core
from ._settings import to_settings, whole_number
from ._types import Parameters
from .dataset import Dataset, require_dataset
from .errors import InvalidArgumentError
from .training import Request, call_settings


@dataclasses.dataclass(frozen=True, repr=False)
class Plan:
    """What a run will hold, in bytes. It prints as a table.

    Attributes
    ----------
    host_bytes, device_bytes : int
        The peaks under the limits given.
    min_host_bytes, min_device_bytes : int
        The smallest limits that the run accepts.
    fits : bool
        Whether the limits can be met. If not, the peaks are the minimums.
    items : list of (str, int, int)
        What is held while training: a name, its host bytes and its device bytes.
    bins : str
        Where the binned rows lie.
    spill_bytes : int
        On disk.
    model_bytes_per_round : int
        The most that a round adds to the model, which is not working memory.
    """

    host_bytes: int
    device_bytes: int
    min_host_bytes: int
    min_device_bytes: int
    fits: bool
    items: list[tuple[str, int, int]]
    bins: str
    spill_bytes: int
    model_bytes_per_round: int
    description: str

    def __repr__(self) -> str:
        return self.description.rstrip()


def plan(
    params: Parameters | None = None,
    dtrain: Dataset | None = None,
    evals: Sequence[tuple[Dataset, str]] = (),
    *,
    rows: int | None = None,
    columns: int | None = None,
    classes: int = 0,
    targets: int = 1,
    eval_rows: int = 0,
    weighted: bool = False,
    double_labels: bool = False,
    automatic: bool = False,
) -> Plan:
    """Plan the memory of :func:`train`, from its Datasets or from a shape. No GPU is needed.

    Parameters
    ----------
    params, dtrain, evals
        As for :func:`train`.
    rows, columns : int, optional
        In place of `dtrain`. The plan is then an upper bound for any dense numeric table.
    classes, targets, eval_rows : int
        More of the shape. With 0 classes, the objective and ``num_class`` decide.
    weighted, double_labels : bool
        For a GPU: the rows have weights, or labels that float32 would round. A shape's plan for the
        CPU allows for both in any case.
    automatic : bool
        Plan a call that gives no round count, with the trials that choose its settings.

    Returns
    -------
    Plan
    """
    settings = to_settings(params)
    if (dtrain is None) == (rows is None and columns is None):
        raise InvalidArgumentError("give dtrain, or else rows and columns")
    if dtrain is None:
        shape = (
            whole_number(rows, "rows"),
            whole_number(columns, "columns"),
            whole_number(classes, "classes", 2**32),
            whole_number(targets, "targets", 2**32),
            whole_number(eval_rows, "eval_rows"),
        )
        return Plan(**_core.plan_shape(automatic, settings, *shape, weighted, double_labels))
    settings = call_settings(params, require_dataset(dtrain, "dtrain"))
    sets = [(name, require_dataset(data, "each of evals")._handle) for data, name in evals]
    return Plan(
        **_core.plan_fit(Request(settings, dtrain._handle, [*sets], None if automatic else 0))
    )
