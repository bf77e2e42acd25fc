from pathlib import Path

import ferry
import pytest

INPUTS = Path(__file__).parent / "inputs"


@pytest.fixture(scope="session")
def m() -> ferry.Module:
    return ferry.load(INPUTS / "model.cc")


@pytest.fixture(scope="session")
def lua() -> ferry.Module:
    return ferry.load(INPUTS / "model.lua")


@pytest.fixture(scope="session")
def has_gpu() -> bool:
    return any(one.available and one.device.startswith("gpu") for one in ferry.devices())


@pytest.fixture(params=["cpu", "emulated", "gpu"])
def device(request: pytest.FixtureRequest, has_gpu: bool) -> str:
    if request.param == "gpu" and not has_gpu:
        pytest.skip("there is no GPU")
    return request.param
