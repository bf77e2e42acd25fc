#!/usr/bin/env python3
"""bundle.py PREFIX CLANG: makes an installed ferry a Python package, with its own Clang, LLVM and libomp.

LLVM's shared libraries hold twenty back ends. So one library is linked from its archives instead, which has
just what ferry and the clang program use, under a name of its own.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

LIBRARY = "libferry-llvm.so"
REPLACED = ["libLLVM.so.22.1", "libclang-cpp.so.22.1"]
SYMBOL_VERSION = "LLVM_22.1"
OTHER_TARGET = re.compile(r"LLVMInitialize(?!X86|NVPTX)\w+(Target|TargetInfo|TargetMC|AsmPrinter|AsmParser)")
# Of Debian's packages, for what the wheel holds.
LICENCES = ["clang-22", "libfmt-dev", "libluajit-5.1-2", "libzstd1", "libminizip-dev", "libcereal-dev"]
LICENCES += ["libcli11-dev", "libfast-float-dev", "librandom123-dev", "libxxhash-dev"]

STAND_INS = """
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/SMTAPI.h>
#include <sys/random.h>
llvm::SMTSolverRef llvm::CreateZ3Solver() { report_fatal_error("this Clang has no Z3", false); }
void llvm::SMTSolver::dump() const {}
void llvm::SMTSort::dump() const {}
void llvm::SMTExpr::dump() const {}
llvm::PassPluginLibraryInfo getPollyPluginInfo() { return {LLVM_PLUGIN_API_VERSION, "", "", [](auto&) {}}; }
// It would be the only need of glibc 2.36.
extern "C" uint32_t arc4random() noexcept {
  uint32_t bits = 0;
  getrandom(&bits, sizeof bits, 0);
  return bits;
}
"""


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def symbols_of(files: list[Path], *options: str) -> set[str]:
    lines = run("nm", "--dynamic", "--format=just-symbols", *options, *files).splitlines()
    return {line.partition("@")[0] for line in lines}


def link_library(output: Path, users: list[Path], llvm: Path) -> None:
    offered = symbols_of([llvm / "lib" / name for name in REPLACED], "--defined-only")
    used = sorted(name for name in symbols_of(users) & offered if re.match("_Z|LLVM", name))
    absent = "".join(f'extern "C" void {name}() {{}}\n' for name in used if OTHER_TARGET.fullmatch(name))
    targets = set(run(llvm / "bin/llvm-config", "--targets-built").split()) - {"X86", "NVPTX"}
    left_out = re.compile(f"libLLVM({'|'.join(targets)}|Exegesis|BOLT)|libclang(Tidy|Daemon|d[A-Z])")
    archives = [path for name in ("LLVM", "clang") for path in sorted((llvm / "lib").glob(f"lib{name}*.a"))]
    archives = [path for path in archives if not left_out.match(path.name)]
    with tempfile.TemporaryDirectory() as scratch:
        source, versions, roots = (Path(scratch) / name for name in ("stand_ins.cc", "versions", "roots"))
        source.write_text(STAND_INS + absent)
        versions.write_text(f"{SYMBOL_VERSION} {{ global: {'; '.join(used)}; local: *; }};")
        roots.write_text("".join(f"-u {name}\n" for name in used))
        flags = (
            "-shared -fPIC -s -fuse-ld=gold -Wl,--gc-sections,--icf=safe,--no-undefined,-Bsymbolic-functions"
        )
        names = f"-Wl,-soname={LIBRARY},--version-script={versions},@{roots}"
        group = [
            "-Wl,--start-group",
            *map(str, archives),
            "-Wl,--end-group,--as-needed",
            "-lz",
            "-l:libzstd.so.1",
        ]
        run(llvm / "bin/clang++", *flags.split(), names, f"-I{llvm}/include", source, *group, "-o", output)


def use_library(user: Path, library: Path, prefix: Path) -> None:
    for needed in set(run("patchelf", "--print-needed", user).split()) & set(REPLACED):
        run("patchelf", "--replace-needed", needed, LIBRARY, user)
    folders = [
        f"$ORIGIN/{os.path.relpath(folder, user.parent)}" for folder in (library.parent, prefix / "lib")
    ]
    run("patchelf", "--set-rpath", ":".join(folders), user)


def bundle(prefix: Path, llvm: Path) -> None:
    shutil.copytree(prefix / "lib/python/ferry", prefix, dirs_exist_ok=True)
    shutil.rmtree(prefix / "lib/python")
    run("patchelf", "--set-rpath", "$ORIGIN/lib", *prefix.glob("_native*.so"))

    own = prefix / "lib/ferry/llvm"
    clang, library = own / "bin/clang", own / "lib" / LIBRARY
    shutil.copytree(llvm / "lib/clang/22/include", own / "lib/clang/22/include")
    clang.parent.mkdir()
    shutil.copy(llvm / "bin/clang", clang)
    shutil.copy(llvm / "lib/libomp.so.5", prefix / "lib")

    # A wheel has no links. The linker reads these instead.
    shutil.rmtree(prefix / "lib/x86_64-linux-gnu")
    (prefix / "lib/libferry.so").unlink()
    (prefix / "lib/libferry.so").write_text("INPUT(libferry.so.0)\n")
    (prefix / "lib/libomp.so").write_text("INPUT(libomp.so.5)\n")

    users = [*prefix.glob("lib/ferry/*.so"), prefix / "lib/lua/5.1/ferry.so"]
    link_library(library, [*users, clang], llvm)
    for user in [*users, clang]:
        use_library(user, library, prefix)

    licences = prefix / "share/doc/ferry/licences"
    shutil.copytree("/usr/share/common-licenses", licences / "common-licenses")
    for package in LICENCES:
        shutil.copy(f"/usr/share/doc/{package}/copyright", licences / package)


if __name__ == "__main__":
    bundle(Path(sys.argv[1]), Path(sys.argv[2]).parents[1])
