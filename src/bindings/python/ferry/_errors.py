from __future__ import annotations


class Error(RuntimeError):
    """One of ferry's own failures, or an exception of the loaded code.

    `cause` is "code", "usage", "environment" or "internal". `item` is the flat index of the item at fault,
    where that is known.
    """

    __module__ = "ferry"

    def __init__(self, message: str, cause: str = "code", item: int | None = None) -> None:
        super().__init__(message)
        self.cause = cause
        self.item = item


class NoSuchFunction(Error, AttributeError):
    """It is an AttributeError too, for `hasattr` and for notebooks that look for ways to show a module."""
