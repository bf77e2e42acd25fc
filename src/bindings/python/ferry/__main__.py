"""The `ferry` command, as pip installs it and as `python -m ferry`."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    package = Path(__file__).resolve().parent
    prefix = package if (package / "bin").is_dir() else package.parents[2]
    if sys.argv[1:] == ["--prefix"]:
        print(prefix)
        return
    # Python ignores these, and a program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(prefix / "bin" / "ferry", ["ferry", *sys.argv[1:]])


if __name__ == "__main__":
    main()
