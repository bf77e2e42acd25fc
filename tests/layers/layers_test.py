"""scripts/layers.py passes a tree that keeps the rules, and fails on each kind of breach."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "layers.py"
TABLE = """
[folders]
low = []
middle = ["low"]
high = ["middle+"]
beside = ["middle"]

[vendor]
names = 'acme'
allowed = ["beside"]
"""
TREE = {
    "layers.toml": TABLE,
    "low/a.hpp": '// Acme, in a comment.\n#include "ferry/error.hpp"\n',
    "middle/b.hpp": '#include "low/a.hpp"\n',
    "high/c.cc": '#include "low/a.hpp"\n#include "middle/b.hpp"\n',
    "beside/d.cc": "int acme_init();\n",
}


class Layers(unittest.TestCase):
    def check(self, changes: dict[str, str]) -> subprocess.CompletedProcess[str]:
        with tempfile.TemporaryDirectory() as root:
            for name, text in (TREE | changes).items():
                path = Path(root, name)
                path.parent.mkdir(exist_ok=True)
                path.write_text(text)
            return subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True, check=False)

    def test_a_tree_that_keeps_the_rules_passes(self) -> None:
        outcome = self.check({})
        self.assertEqual((outcome.returncode, outcome.stdout, outcome.stderr), (0, "", ""))

    def test_each_breach_fails(self) -> None:
        breaches = {
            "low/a.hpp:2: low may not include middle": {"low/a.hpp": '\n#include "middle/b.hpp"\n'},
            "beside may not include low": {"beside/d.cc": '#include "low/a.hpp"\n'},
            "low names high, which is not above it": {"layers.toml": TABLE.replace("[]", '["high"]')},
            "stray: it has no row": {"stray/e.cc": ""},
            "there is no folder gone": {"layers.toml": TABLE.replace("low = []", "low = []\ngone = []")},
            "33 files are more than 32": {f"low/{k}.cc": "" for k in range(32)},
            "high/c.cc:1: 'ACME' belongs in its vendor's folders": {"high/c.cc": 'auto name = "ACME";\n'},
        }
        for message, changes in breaches.items():
            with self.subTest(message):
                outcome = self.check(changes)
                self.assertEqual(outcome.returncode, 1)
                self.assertIn(message, outcome.stdout)


if __name__ == "__main__":
    unittest.main()
