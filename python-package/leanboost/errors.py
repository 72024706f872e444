"""What the core raises. Each is also the built-in exception of the same meaning."""


class LeanBoostError(Exception):
    """The base of this library's errors."""


class InvalidArgumentError(LeanBoostError, ValueError):
    """A bad parameter or bad data."""


class InvalidStateError(LeanBoostError, RuntimeError):
    """A Dataset used after ``close()``, or a Booster that lacks a model or training data."""


class ModelFormatError(LeanBoostError, ValueError):
    """A truncated, altered or too-new model."""


class FileError(LeanBoostError, OSError):
    """A file that cannot be read or written, a full spill disk included."""


class DeviceError(LeanBoostError, RuntimeError):
    """No usable GPU, or a CUDA call that failed."""


class ClusterError(LeanBoostError, RuntimeError):
    """A worker or the scheduler was lost, or could not be reached."""


# In the other order, it cannot be unpickled once Dask has had tblib take over exceptions.
class OutOfMemoryError(MemoryError, LeanBoostError):
    """The work does not fit the limit, or the machine. Nothing is held afterwards.

    Attributes
    ----------
    needed_bytes, available_bytes : int or None
        None when the system refused an allocation outside the plan.
    on_device : bool
        Whether it is the GPU's memory that is short.
    """

    def __init__(
        self,
        message: str,
        needed_bytes: int | None = None,
        available_bytes: int | None = None,
        on_device: bool = False,
    ) -> None:
        super().__init__(message)
        self.needed_bytes = needed_bytes
        self.available_bytes = available_bytes
        self.on_device = on_device
