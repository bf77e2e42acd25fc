"""Errors, signals, threads and other processes."""

import inspect
import multiprocessing
import os
import pickle
import signal
import threading
from pathlib import Path

import ferry
import numpy as np
import pytest


def test_an_exception_names_its_function(m: ferry.Module, device: str) -> None:
    expected = r"model.cc:17: checked_root threw std::domain_error: a negative number"
    with pytest.raises(ferry.Error, match=expected) as caught:
        m.checked_root(np.array([1.0, -1.0]), device=device)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.cause) == (str(caught.value), "code")


def test_a_compile_error_has_its_line() -> None:
    with pytest.raises(ferry.Error, match="broken.c:2.*undeclared"):
        ferry.load_string("double f(double x) {\n return y; }", "broken.c")


def test_functions_describe_themselves(m: ferry.Module) -> None:
    assert list(inspect.signature(m.wave).parameters) == ["x", "k", "out", "device", "threads"]
    assert "double wave(double x, double k)" in str(m.wave.__doc__)
    assert {"wave", "area"} <= set(dir(m)) and not hasattr(m, "_repr_html_")
    assert m["geometry::area"](2) == 12


@pytest.mark.parametrize("device", ["cpu", "emulated"])
def test_another_thread_can_interrupt(m: ferry.Module, device: str) -> None:
    """The call would take hours, and the timer needs the GIL."""
    x = np.zeros(10**7)
    m.spin(x[:1000], 1, device=device)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        m.spin(x, 10**5, device=device)
    assert m.spin(x[:2], 1, device=device).tolist() == [1, 1]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_pools(tmp_path: Path, method: str, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "scale.c").write_text("double scale(double x) { return FACTOR * x; }")
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir(tmp_path)
        scale = ferry.load("scale.c", flags=["-DFACTOR=3"]).scale
    assert scale(np.ones(10**5), device="cpu").sum() == 3 * 10**5
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert [part.sum() for part in pool.map(scale, [np.ones(10**5), np.ones(2)])] == [3 * 10**5, 6]
