"""What there is, and what happened."""

from typing import NamedTuple

from . import _native


class DeviceInfo(NamedTuple):
    device: str
    available: bool
    description: str


class Report(NamedTuple):
    device: str
    reason: str
    note: str
    items: int
    lanes: int
    compilations: int
    bytes_to_device: int
    bytes_from_device: int
    kernel_seconds: float
    total_seconds: float


def devices() -> list[DeviceInfo]:
    """The CPU, each GPU, and the emulated GPU. One that is not available says why."""
    return [DeviceInfo(*row) for row in _native.devices()]


def last_report() -> Report:
    """What this thread's latest launch did. If a GPU is still running it, this waits."""
    return Report(*_native.last_report())
