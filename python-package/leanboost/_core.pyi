import enum
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np

from ._custom import Custom
from ._types import Array, Floats, Settings
from .training import Request

_Shape: TypeAlias = tuple[int, int]

def memory_usage() -> tuple[int, int, int, int]: ...
def reset_peak_memory() -> None: ...
def fail_reservation_after(successes: int, /) -> None: ...
def estimate_scaling(
    work: Callable[[], object], join_seconds: float, task_seconds: float, /
) -> tuple[float, float, int]: ...
def build_info() -> tuple[bool, int, str, int, str, str, str]: ...

class Params:
    given: Settings
    def __init__(self, settings: Settings, /) -> None: ...

def merge_settings(base: Settings, changes: Settings, /) -> Settings: ...
def parameter_names() -> dict[str, tuple[list[str], bool]]: ...

class ValueKind(enum.Enum):
    unknown = ...
    logical = ...
    moment = ...
    duration = ...

class Column:
    def __init__(
        self,
        cells: Array,
        mask: Array | None = None,
        tick: tuple[int, int] = (1, 1),
        kind: ValueKind = ...,
        zoned: bool = False,
    ) -> None: ...
    def first_label(self) -> str | None: ...

def coded_column(codes: Column, values: Column, ordered: bool, /) -> Column: ...
def period_column(ordinals: Array, frequency: str, /) -> Column: ...
def interval_column(
    left: Column, right: Column, closed_left: bool, closed_right: bool, /
) -> Column: ...
def sparse_column(stored_rows: Array, values: Array, fill: float, rows: int, /) -> Column: ...
def arrow_column(stream: object, /) -> Column: ...
def text_column(
    cells: list[Any], room: int, label_of: Callable[[Any], str | None], /
) -> Column: ...
def column_in_pieces(
    convert: Callable[[int, int, int], Column], rows: int, row_bytes: int, /
) -> Column: ...
def is_utc(zone: str, /) -> bool: ...

class Header:
    def __init__(self, names: list[str], categorical: list[bool], /) -> None: ...

class Table:
    rows: int
    columns: int

class ForecastFrames:
    def __init__(
        self,
        series: Table | None,
        statics: Table | None,
        dated: bool,
        zone_offsets: Callable[[Floats], list[float]] | None,
        /,
    ) -> None: ...

class ForecastCall:
    def __init__(self, options: dict[str, Any], frames: ForecastFrames, /) -> None: ...
    def fit(self) -> tuple[Model, bytes, Array, bool, int, list[int]]: ...
    def cross_validate(
        self, origins: int, step: int, /
    ) -> tuple[Array, Array, dict[str, Floats], bool]: ...
    def plan(self) -> dict[str, Any]: ...

def forecast(
    model: Model,
    state: bytes,
    h: int | None,
    history: ForecastFrames,
    future: Table | None,
    future_dated: bool,
    settings: Settings,
    /,
) -> tuple[Floats, dict[str, Floats], Array]: ...
def read_text_times(texts: list[str], column: str, /) -> tuple[Floats, bool]: ...
def matrix_table(cells: Array, header: Header | None, /) -> Table: ...
def frame_table(columns: list[Column], rows: int, header: Header | None, /) -> Table: ...
def sparse_table(
    by_row: bool,
    shape: _Shape,
    offsets: Array,
    indices: Array,
    values: Array,
    header: Header | None,
    /,
) -> Table: ...
def arrow_table(stream: object, left_out: list[str], header: Header | None, /) -> Table: ...
def piecewise_table(
    pieces: Callable[[], Iterable[Table]], shape: _Shape, piece_bytes: int, header: Header | None, /
) -> Table: ...
def joined_table(parts: list[Table], columns: int, header: Header, /) -> Table: ...

class StoredTargets:
    def __init__(
        self,
        labels: list[str],
        bounds: bool,
        weights: str | None,
        base_margin: list[str],
        query_ids: str | None,
        offset: list[str],
        holdout_groups: str | None,
        /,
    ) -> None: ...

class StreamSource:
    def __init__(
        self,
        schema: object,
        rows: int,
        pieces: Callable[[list[str], int, bytes], Iterable[tuple[object, str, int]]],
        verify: bool,
        spelt: Sequence[str],
        /,
    ) -> None: ...
    def table(
        self,
        features: list[str],
        targets: StoredTargets,
        read_ahead: tuple[int, int],
        named: bool,
        header: Header | None,
        /,
    ) -> Table: ...

class DeviceMatrix:
    def __init__(
        self,
        address: int,
        dtype: np.dtype[Any],
        shape: _Shape,
        strides: _Shape,
        ordinal: int,
        stream: int,
        /,
    ) -> None: ...
    def to_host(self, dtype: np.dtype[Any], /) -> Array: ...
    def table(self, owner: object, header: Header | None, /) -> Table: ...

class DeviceResult:
    ordinal: int
    address: int
    def to_dlpack(self, shape: Sequence[int], /) -> object: ...

def copy_to_device(data: bytes, ordinal: int, /) -> DeviceResult: ...
def call_on_gpu(ordinal: int, call: Callable[[], object], /) -> object: ...
def check_device(device: str, /) -> tuple[str, str, bool, bool, str]: ...
def read_dlpack(capsule: object, /) -> dict[str, Any]: ...

class LabelKind(enum.Enum):
    boolean = 0
    integer = 1
    real = 2
    text = 3

class Classes:
    kind: LabelKind
    labels: list[str]
    def __init__(self, kind: LabelKind, labels: list[str], /) -> None: ...

class Series:
    set: str
    metric: str
    first_round: int
    values: list[float]

class Schema:
    missing: float
    absent_is_missing: bool
    columns: int
    names: list[str] | None
    categorical: list[bool]

class Output:
    response: ClassVar[Output]
    probability: ClassVar[Output]
    margin: ClassVar[Output]
    class_index: ClassVar[Output]
    leaf: ClassVar[Output]
    contributions: ClassVar[Output]
    interactions: ClassVar[Output]

class Link(enum.Enum):
    identity = ...
    sigmoid = ...
    exponential = ...
    softmax = ...
    step = ...
    sorted = ...
    mean_and_deviation = ...

class Uncertainty(enum.Enum):
    interval = ...
    survival = ...
    survival_time = ...

class Model:
    schema: Schema
    base_score: list[float]
    classes: Classes
    settings: Settings
    objective: str
    history: list[Series]
    best_round: int | None
    best_score: float | None
    trees_per_output: int
    intercept: list[float]
    link: Link
    vector_leaves: bool
    needs_base_margin: bool
    outputs: int
    rounds: int
    @staticmethod
    def from_bytes(data: bytes, /) -> Model: ...
    @staticmethod
    def load(path: bytes, /) -> Model: ...
    def to_bytes(self) -> bytes: ...
    def save(self, path: bytes, /) -> None: ...
    def slice(self, begin: int, end: int, step: int, /) -> Model: ...
    def importance(self, kind: str, /) -> list[float]: ...
    def predict(
        self,
        table: Table,
        output: Output,
        rounds: tuple[int, int],
        base_margin: list[Column],
        offset: list[Column],
        match_names: bool,
        params: Params,
        /,
    ) -> tuple[Floats | DeviceResult, list[int]]: ...
    def predict_uncertainty(
        self,
        table: Table,
        kind: Uncertainty,
        at: list[float],
        base_margin: list[Column],
        offset: list[Column],
        params: Params,
        /,
    ) -> Floats: ...
    def nodes(self) -> dict[str, list[Any]]: ...
    def with_schema(
        self, names: list[str] | None = None, missing: float | None = None
    ) -> Model: ...

class ImportOptions:
    def __init__(
        self,
        levels: list[tuple[str, list[str]]],
        missing: float,
        up_to_best: bool,
        classes: Classes,
        /,
    ) -> None: ...

def from_xgboost(document: object, options: ImportOptions, /) -> tuple[Model, str]: ...
def from_lightgbm(document: object, options: ImportOptions, /) -> tuple[Model, str]: ...
def to_xgboost(model: Model, labels: bool, sparse: bool, /) -> dict[str, Any]: ...
def to_xgboost_ubjson(model: Model, labels: bool, sparse: bool, /) -> bytes: ...
def why_floats_fall_short(model: Model, /) -> str | None: ...
def float_at_or_above(threshold: float, /) -> float: ...
def is_ubjson(data: bytes, /) -> bool: ...
def save_bytes(data: bytearray, path: bytes, /) -> None: ...
def xgboost_levels(model: Model, /) -> list[list[str]]: ...

class RawData:
    def __init__(
        self,
        table: Table,
        labels: list[Column],
        classify: bool,
        bounds: bool,
        weights: Column | None,
        base_margin: list[Column],
        query_ids: Column | None,
        group_sizes: Column | None,
        offset: list[Column],
        holdout_groups: Column | None,
        names: tuple[str, str],
    ) -> None: ...

def set_partitions(raw: RawData, partitions: list[tuple[int, int]], /) -> None: ...

class Dataset:
    rows: int
    classes: Classes
    schema: Schema
    margin_is_offset: bool
    def __init__(
        self, raw: RawData, settings: Settings, reference: Dataset | None, keep_table: bool, /
    ) -> None: ...
    def close(self) -> None: ...
    def table(self) -> Table: ...
    def labels(self) -> Floats: ...
    def indexed_classes(self) -> int: ...
    def weights(self) -> Floats: ...
    def base_margin(self) -> Floats: ...
    def holdout_keys(self) -> Floats: ...
    def group_begin(self) -> list[int]: ...
    def cuts(self) -> tuple[list[int], Floats]: ...

class Score:
    set: str
    metric: str
    value: float

def is_unlike_any_parameter(name: str, /) -> bool: ...
def resource_settings(settings: Settings, /) -> Settings: ...
def up_to_best(model: Model, /) -> Model: ...
def has_rival_classes(classifier: Model, /) -> bool: ...

class Booster:
    def __init__(self, model: Model | None, settings: Settings, /) -> None: ...
    def use(self, sets: list[Dataset], defaults: Settings, /) -> None: ...
    def train_on(self, data: Dataset, defaults: Settings, custom_objective: bool, /) -> None: ...
    def step(self, custom: Custom | None, /) -> None: ...
    def score(
        self, sets: list[Dataset], defaults: Settings, custom: Custom, /
    ) -> list[list[Score]]: ...
    def known_predictions(self, data: Dataset, as_margins: bool, /) -> Floats | None: ...
    def reset(self) -> None: ...
    def is_training(self) -> bool: ...
    def set_params(self, changes: Settings, /) -> None: ...
    def given(self) -> Settings: ...
    def notes(self) -> dict[str, str]: ...
    def set_notes(self, notes: dict[str, str], /) -> None: ...
    def rounds(self) -> int: ...
    def model(self) -> Model | None: ...
    def set_model(self, model: Model, /) -> None: ...

class Caller(enum.Enum):
    booster = 0
    classifier = 2
    regressor = 3
    ranker = 4

class Fit:
    rounds: int
    booster: Booster
    has_stopped: bool
    def __init__(self, request: Request, /) -> None: ...
    def step(self, custom: Custom | None, /) -> list[tuple[str, str, float]]: ...
    def finish(self) -> None: ...
    def close(self) -> None: ...

class Fold:
    def __init__(self, train: Array, test: Array, /) -> None: ...

class CvOptions:
    def __init__(
        self,
        folds: list[Fold],
        count: int,
        stratified: bool,
        shuffle: bool,
        seed: int,
        groups: Column | None,
        /,
    ) -> None: ...

def cross_validate(
    request: Request,
    options: CvOptions,
    before_step: Callable[[Booster], None] | None,
    after_round: Callable[[int, list[Score], list[float]], bool],
    /,
) -> tuple[list[Series], list[Series], list[Model]]: ...
def plan_fit(request: Request, /) -> dict[str, Any]: ...
def plan_shape(
    automatic: bool,
    settings: Settings,
    rows: int,
    columns: int,
    classes: int,
    targets: int,
    eval_rows: int,
    weighted: bool,
    double_labels: bool,
    /,
) -> dict[str, Any]: ...
