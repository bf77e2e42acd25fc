"""bundle.py PREFIX TOOLS FLAGS: makes an installed ferry a Python package that needs only the system's C and
C++ libraries. TOOLS is conda-forge's LLVM, and FLAGS are those that ferry was compiled and linked with.

LLVM's shared libraries hold twenty back ends. So one library is linked from its archives instead, which has
just what ferry and the clang program use, under a name of its own.
"""

import os
import re
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

LLVM = "libferry-llvm.so"
LLVM_PARTS = ["libLLVM.so.22.1", "libclang-cpp.so.22.1"]
SYMBOL_VERSION = "LLVM_22.1"
OTHER_TARGET = re.compile(r"LLVMInitialize(?!X86|NVPTX)\w+(Target|TargetInfo|TargetMC|AsmPrinter|AsmParser)")
# A program that links ferry searches its folder, and must not find these there by their usual names.
PRIVATE = {
    "libfmt.so.9": "libferry-fmt.so",
    "libluajit-5.1.so.2": "libferry-luajit.so",
    "libminizip.so": "libferry-minizip.so",
}
# Users' code links these.
PUBLIC = {"libomp.so": "libomp.so.5", "libatomic.so": "libatomic.so.1"}
LICENCES = ["clangdev", "llvmdev", "llvm-openmp", "zstd-static", "cereal", "cli11", "fast_float", "fmt"]
LICENCES += ["luajit", "minizip", "xxhash"]

# All that the clang program takes from a newer libstdc++ than Red Hat 8's.
NEWER_SYMBOL, NEWER_VERSION = "_ZSt28__throw_bad_array_new_lengthv", "GLIBCXX_3.4.29"
# Defining the static analyser's entries keeps its 7 MB out.
STAND_INS = """
#include <cstdio>
#include <cstdlib>
#include <new>
extern "C" void _ZSt28__throw_bad_array_new_lengthv() { throw std::bad_array_new_length(); }
namespace llvm { class raw_ostream; }
namespace clang { class CompilerInstance; }
namespace clang::ento {
static void refuse() { std::fputs("ferry's Clang has no static analyser\\n", stderr), std::_Exit(1); }
void CreateAnalysisConsumer(CompilerInstance&) { refuse(); }
void printCheckerHelp(llvm::raw_ostream&, CompilerInstance&) { refuse(); }
void printCheckerConfigList(llvm::raw_ostream&, CompilerInstance&) { refuse(); }
void printEnabledCheckerList(llvm::raw_ostream&, CompilerInstance&) { refuse(); }
void printAnalyzerConfigList(llvm::raw_ostream&) { refuse(); }
}
"""
OTHERS_HEADERS = ["arm_*", "altivec.h", "vecintrin.h", "*hexagon*", "riscv_*", "opencl-*", "ppc_wrappers"]


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def symbols_of(tools: Path, files: list[Path], *options: str) -> set[str]:
    lines = run(tools / "bin/llvm-nm", "--dynamic", "--format=just-symbols", *options, *files).splitlines()
    return {line.partition("@")[0] for line in lines}


def link_llvm(output: Path, users: list[Path], tools: Path, flags: list[str]) -> None:
    offered = symbols_of(tools, [tools / "lib" / name for name in LLVM_PARTS], "--defined-only")
    used = sorted(name for name in symbols_of(tools, users) & offered if re.match("_Z|LLVM", name))
    absent = "".join(f'extern "C" void {name}() {{}}\n' for name in used if OTHER_TARGET.fullmatch(name))
    targets = set(run(tools / "bin/llvm-config", "--targets-built").split()) - {"X86", "NVPTX"}
    left_out = re.compile(f"libLLVM({'|'.join(targets)}|Exegesis)|libclang(Tidy|Daemon|d[A-Z])")
    archives = [path for name in ("LLVM", "clang") for path in sorted((tools / "lib").glob(f"lib{name}*.a"))]
    archives = [path for path in archives if not left_out.match(path.name)]
    with tempfile.TemporaryDirectory() as scratch:
        source, versions, roots = (Path(scratch) / name for name in ("stand_ins.cc", "versions", "roots"))
        source.write_text(STAND_INS + absent)
        versions.write_text(f"{SYMBOL_VERSION} {{ global: {'; '.join([*used, NEWER_SYMBOL])}; local: *; }};")
        roots.write_text("".join(f"-u {name}\n" for name in used))
        own = "-shared -fPIC -s -Wl,--icf=safe,--no-undefined,-Bsymbolic-functions,--as-needed".split()
        own += [f"-Wl,-soname={LLVM},--version-script={versions},@{roots}"]
        libraries = ["-lz", "-l:libzstd.a", "-lrt"]
        run(tools / "bin/clang++", *flags, *own, source, *archives, *libraries, "-o", output)


def forget_newer_version(program: Path, tools: Path) -> None:
    """patchelf leaves the file's need of the version, so that becomes a second need of the oldest one."""
    run("patchelf", "--clear-symbol-version", NEWER_SYMBOL, program)
    needs = run(tools / "bin/llvm-readelf", "--version-info", program).partition("Version needs section")[2]
    section = int(re.findall(r"Offset: (\w+)", needs)[0], 16)
    entries = {name: section + int(place, 16) for place, name in re.findall(r"(\w+): +Name: (\S+)", needs)}
    data = bytearray(program.read_bytes())
    for field in 0, 8:  # Elf64_Vernaux's hash and name
        value = struct.unpack_from("<I", data, entries["GLIBCXX_3.4"] + field)
        struct.pack_into("<I", data, entries[NEWER_VERSION] + field, *value)
    program.write_bytes(data)


def use_own_libraries(user: Path, folder: Path) -> None:
    names = PRIVATE | dict.fromkeys(LLVM_PARTS, LLVM)
    for needed in sorted(names.keys() & run("patchelf", "--print-needed", user).split()):
        run("patchelf", "--replace-needed", needed, names[needed], user)
    run("patchelf", "--set-rpath", f"$ORIGIN/{os.path.relpath(folder, user.parent)}", user)


def add_clang(own: Path, tools: Path) -> Path:
    headers, clang = own / "lib/clang/22/include", own / "bin/clang"
    shutil.copytree(tools / "lib/clang/22/include", headers, ignore=shutil.ignore_patterns(*OTHERS_HEADERS))
    (headers / "bits").mkdir()
    (headers / "bits/math-finite.h").write_text(
        "/* Before 2.31, glibc's renames libm's functions under -ffast-math, and ferry would not know them. */\n"
    )
    clang.parent.mkdir()
    shutil.copy(tools / "bin/clang", clang)
    forget_newer_version(clang, tools)
    return clang


def add_licences(folder: Path, tools: Path) -> None:
    for package in LICENCES:
        shutil.copytree(tools / "licences" / package, folder / package)
    # For libatomic, and the parts of libstdc++ and libgcc that are linked in.
    shutil.copytree(tools / "share/licenses/gcc-libs", folder / "gcc")
    shutil.copy(tools / "licences/binutils_impl_linux-64/COPYING3", folder / "gcc")


def bundle(prefix: Path, tools: Path, flags: list[str]) -> None:
    lib = prefix / "lib"
    shutil.copytree(lib / "python/ferry", prefix, dirs_exist_ok=True)
    shutil.rmtree(lib / "python")

    # A wheel has no links. The linker reads a script instead.
    shutil.rmtree(lib / "x86_64-linux-gnu")
    (lib / "libferry.so").unlink()
    for name, library in {"libferry.so": "libferry.so.0", **PUBLIC}.items():
        (lib / name).write_text(f"INPUT({library})\n")
    for name, library in (PRIVATE | PUBLIC).items():
        shutil.copy(tools / "lib" / name, lib / library)
        run(tools / "bin/llvm-strip", lib / library)
        run("patchelf", "--set-soname", library, lib / library)

    users = [*lib.glob("ferry/*.so"), lib / "lua/5.1/ferry.so", add_clang(lib / "ferry/llvm", tools)]
    link_llvm(lib / LLVM, users, tools, flags)
    for user in [*users, *prefix.glob("_native*.so"), prefix / "bin/ferry", lib / "libferry.so.0"]:
        use_own_libraries(user, lib)
    add_licences(prefix / "share/doc/ferry/licences", tools)


if __name__ == "__main__":
    bundle(Path(sys.argv[1]), Path(sys.argv[2]), shlex.split(sys.argv[3]))
