"""Run every benchmark, or those named. With --quick, on small tables, only to see that they work."""

import subprocess
import sys

from benchmarks.measure import QUICK

PARTS = [
    "defaults",
    "fitting",
    "criteria",
    "interfaces",
    "memory",
    "files",
    "exports",
    "importing",
    "compiled",
    "accuracy",
    "ranking",
    "distilling",
    "scale",
    "diffs",
]

named = [argument for argument in sys.argv[1:] if argument != "--quick"]
if not set(named) <= set(PARTS):
    sys.exit(f"Choose from: {', '.join(PARTS)}")
for part in named or PARTS:
    print(f"\n## {part}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{part}", *["--quick"] * QUICK], check=True)
