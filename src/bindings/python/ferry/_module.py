"""Loading files."""

from __future__ import annotations

import os
import weakref
from collections.abc import Sequence
from typing import Any

from . import _native
from ._errors import Error, NoSuchFunction
from ._function import Function

_Files = list[tuple[bytes, "bytes | None"]]  # each path, with its text if that is not on disk

# A module that is pickled again and again, as for a pool's tasks, is loaded once in each process.
_by_token: weakref.WeakValueDictionary[bytes, Module] = weakref.WeakValueDictionary()
_restored: list[Module] = []


def _absolute(flag: bytes, folder: bytes) -> bytes:
    for prefix in b"-I", b"-L", b"-isystem":
        if flag.startswith(prefix):
            return prefix + os.path.join(folder, flag[len(prefix) :])
    return flag


def _restore(token: bytes, files: _Files, flags: list[bytes], folder: bytes) -> Module:
    module = _by_token.get(token)
    if module is None:
        if folder != os.getcwdb():
            files = [(os.path.join(folder, path), text) for path, text in files]
            flags = [_absolute(flag, folder) for flag in flags]
        module = Module(files, flags, token)
        _restored.append(module)
    return module


class Module:
    """The code and globals of one load. Its functions are its attributes."""

    __module__ = "ferry"

    def __init__(self, files: _Files, flags: list[bytes], token: bytes) -> None:
        if any(b"\0" in word for word in [*flags, *(path for path, _ in files)]):
            raise ValueError("a file's name or a flag has a null byte")
        self._source = _native.Source(files, flags)
        self._is_lua = files[0][0].endswith(b".lua")
        self._recipe = token, files, flags, os.getcwdb()
        self._functions: dict[str, Function] = {}
        _by_token[token] = self

    def function(self, name: str) -> Function:
        """By a name that need not suit Python, such as "geometry::area" or "model.price"."""
        if name not in self._functions:
            self._functions[name] = Function(self, name)
        return self._functions[name]

    def __getitem__(self, name: str) -> Function:
        return self.function(name)

    def __getattr__(self, name: str) -> Function:
        if name.startswith("__") or "_functions" not in self.__dict__:
            raise AttributeError(name)
        try:
            self.__dict__[name] = function = self.function(name)
        except Error as error:
            if name in dir(self):
                raise
            raise NoSuchFunction(str(error)) from None
        return function

    def __dir__(self) -> list[str]:
        names = {name.rpartition("::")[2] for name in self._source.names()}
        return sorted({"function", *filter(str.isidentifier, names)})

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, self._recipe

    def __repr__(self) -> str:
        return f"<ferry.Module {', '.join(os.fsdecode(path) for path, _ in self._recipe[1])}>"


def _load(files: _Files, flags: Sequence[str]) -> Module:
    if isinstance(flags, str):
        raise TypeError(f"flags must be a list, such as {flags.split()}")
    return Module(files, [os.fsencode(flag) for flag in flags], os.urandom(16))


def load(*files: str | os.PathLike[str], flags: Sequence[str] = ()) -> Module:
    """Compiles and links C and C++ files, or runs Lua files. Compiled code is cached.

    `flags` are a compiler's, such as ["-Iinclude", "-DSTEPS=100", "-std=c++17"].
    """
    return _load([(os.fsencode(path), None) for path in files], flags)


def load_string(text: str, name: str = "source.cc", flags: Sequence[str] = ()) -> Module:
    """As `load`, for source text. `name` stands in messages, and its ending gives the language."""
    return _load([(os.fsencode(name), text.encode())], flags)
