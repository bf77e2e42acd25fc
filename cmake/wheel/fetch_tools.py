"""fetch_tools.py FOLDER: installs from conda-forge what the wheel is built with, unless it is there."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

LLVM = ["clangdev=22.1", "llvmdev=22.1", "llvm-openmp=22.1", "zstd-static"]
LIBRARIES = ["cereal=1.3", "cli11=2.3", "fast_float=6", "fmt=9.1", "luajit=2.1", "minizip=1.2", "xxhash=0.8"]
TOOLS = ["lld=22.1", "pkg-config", "sysroot_linux-64=2.28", "zlib"]
# The headers that ferry is tested with, and the libraries that manylinux_2_28 promises.
GCC = ["libgcc-devel_linux-64=12.2", "libstdcxx-devel_linux-64=12.2", "libgcc-ng=7.5", "libstdcxx-ng=7.5"]

NO_INSTALLER = (
    "ferry's wheel is built with conda-forge's LLVM. Put micromamba, mamba or conda on the PATH; "
    "micromamba is one file, and needs no root."
)


def keep_licences(prefix: Path) -> None:
    """They are only in the installer's cache, which its user may empty."""
    for path in prefix.glob("conda-meta/*.json"):
        record = json.loads(path.read_text())
        licences = Path(record["extracted_package_dir"]) / "info/licenses"
        if licences.is_dir():
            shutil.copytree(licences, prefix / "licences" / record["name"])


def install(prefix: Path, *words: str) -> None:
    stamp = prefix / "installed"
    if stamp.exists() and stamp.read_text() == " ".join(words):
        return
    installer = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    if installer is None:
        sys.exit(NO_INSTALLER)
    shutil.rmtree(prefix, ignore_errors=True)
    print("Installing", *words, flush=True)
    create = [installer, "create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
    subprocess.run([*create, "--prefix", prefix, *words], check=True)
    keep_licences(prefix)
    stamp.write_text(" ".join(words))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    python = "{}.{}".format(*sys.version_info)
    install(folder / "llvm", *LLVM, *LIBRARIES, *TOOLS)
    (folder / "llvm/include/iconv.h").unlink(missing_ok=True)  # it would hide the C library's
    install(folder / "gcc", "--no-deps", *GCC)
    # For its headers, which a system's Python often lacks.
    install(folder / f"python{python}", "--no-deps", f"python={python}")
