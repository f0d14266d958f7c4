"""Time things side by side, and print the results."""

import gc
import subprocess
import sys
import time
from pathlib import Path

QUICK = "--quick" in sys.argv


def sized(rows):
    return min(rows, max(rows // 50, 2000)) if QUICK else rows


def race(runners, rounds=5, seconds=20, clock=time.perf_counter):
    """The best time of each named function, and what it returned.

    They take turns, so that a noisy spell slows all alike. One that has used up its seconds sits out.
    """
    best, spent, results = {}, dict.fromkeys(runners, 0.0), {}
    for _ in range(rounds):
        for name, run in runners.items():
            if spent[name] < seconds:
                gc.collect()
                start = clock()
                results[name] = run()
                took = clock() - start
                best[name], spent[name] = min(took, best.get(name, took)), spent[name] + took
    return best, results


def in_fresh_process(code):
    """What a piece of Python prints when run alone. It may import `benchmarks`."""
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=Path(__file__).parents[1], stdout=subprocess.PIPE, check=True
    )
    return done.stdout.decode().strip()


def resident_megabytes(field="VmRSS"):
    """This process's memory now or, with "VmHWM", at its peak. Linux only."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def extra_megabytes(run):
    """How far `run` lifts the process's memory above where it stood. Best used in a fresh process."""
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident_megabytes()
    run()
    return resident_megabytes("VmHWM") - before


def duration(seconds):
    if seconds >= 1:
        return f"{seconds:.3g} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"


def print_table(header, rows):
    """A Markdown table, printed a row at a time as the rows are made."""
    print("\n| " + " | ".join(header) + " |\n|---|" + "--:|" * (len(header) - 1), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
