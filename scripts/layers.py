#!/usr/bin/env python3
"""Checks the folders under src/ against src/layers.toml. Prints each breach, and exits 1 if there is any."""

import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

MOST_FILES = 32
INCLUDE = re.compile(r'^#include "(.+)/[^/"]+"', re.MULTILINE)
COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\\n])*")', re.DOTALL)


def code_of(text: str) -> str:
    """The text without its comments, on the same lines."""
    return COMMENT_OR_STRING.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)


def line_of(text: str, found: re.Match[str]) -> int:
    return text.count("\n", 0, found.start()) + 1


def find_breaches(root: Path) -> Iterator[str]:
    table = tomllib.loads((root / "layers.toml").read_text())
    rows: dict[str, list[str]] = table["folders"]
    vendor = re.compile(table["vendor"]["names"], re.IGNORECASE)

    above: set[str] = set()
    reach: dict[str, set[str]] = {}
    for folder, named in rows.items():
        reach[folder] = {folder, "ferry", "ferry/detail", "ferry/execution"}
        for other in named:
            if other.removesuffix("+") not in above:
                yield f"{root}/layers.toml: {folder} names {other}, which is not above it"
            elif other.endswith("+"):
                reach[folder] |= reach[other[:-1]]
            else:
                reach[folder].add(other)
        above.add(folder)

    files = sorted(path for path in root.rglob("*") if path.suffix in (".cc", ".hpp", ".def"))
    for directory in sorted({path.parent for path in files}):
        folder = str(directory.relative_to(root))
        own = [path for path in files if path.parent == directory]
        if len(own) > MOST_FILES:
            yield f"{directory}: {len(own)} files are more than {MOST_FILES}"
        if folder not in rows:
            yield f"{directory}: it has no row in layers.toml"
            continue
        for path in own:
            code = code_of(path.read_text())
            for found in INCLUDE.finditer(code):
                if found[1] not in reach[folder]:
                    yield f"{path}:{line_of(code, found)}: {folder} may not include {found[1]}"
            if not {folder, str(path.relative_to(root))} & set(table["vendor"]["allowed"]):
                for found in vendor.finditer(code):
                    yield f"{path}:{line_of(code, found)}: '{found[0]}' belongs in its vendor's folders"
    for folder in rows:
        if not (root / folder).is_dir():
            yield f"{root}/layers.toml: there is no folder {folder}"


if __name__ == "__main__":
    breaches = list(find_breaches(Path(sys.argv[1] if len(sys.argv) > 1 else "src")))
    print("".join(f"{breach}\n" for breach in breaches), end="")
    sys.exit(bool(breaches))
