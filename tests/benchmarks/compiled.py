"""One LightGBM model of 100 trees as C and as Java: rulekit's code beside m2cgen's and tl2cgen's.

Each scores one row a call, on one thread. The time includes filling the row from an array of doubles.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import lightgbm
import m2cgen
import numpy as np
import tl2cgen
import treelite

import rulekit
from benchmarks.measure import QUICK, duration, print_table
from benchmarks.tables import floats

COLUMNS, ROWS, TREES = 20, 20_000, 20 if QUICK else 100
NAMES = [f"x{index}" for index in range(COLUMNS)]
ROUNDS = 10  # the best counts, which lets the JVM warm up

# Each prints its best time for a row, and the total of its answers.
C_MAIN = """
#include <stdio.h>
#include <time.h>
{header}
static double rows[{rows}][{columns}];
int main(void) {{
    double best = 1e9, total = 0;
    if (!fread(rows, sizeof rows, 1, stdin)) return 1;
    for (int round = 0; round < {rounds}; round++) {{
        clock_t start = clock();
        total = 0;
        for (int i = 0; i < {rows}; i++) {{ double *x = rows[i]; {call} }}
        double took = (double)(clock() - start) / CLOCKS_PER_SEC / {rows};
        if (took < best) best = took;
    }}
    printf("%g %.17g", best, total);
}}
"""
JAVA_MAIN = """
public class Main {{
    static double score(double[] x) {{ {call} }}
    public static void main(String[] arguments) throws Exception {{
        var given = java.nio.ByteBuffer.wrap(System.in.readAllBytes());
        given.order(java.nio.ByteOrder.nativeOrder());
        var clock = java.lang.management.ManagementFactory.getThreadMXBean();
        double[][] rows = new double[{rows}][{columns}];
        for (double[] row : rows) for (int i = 0; i < row.length; i++) row[i] = given.getDouble();
        double best = 1e9, total = 0;
        for (int round = 0; round < {rounds}; round++) {{
            long start = clock.getCurrentThreadCpuTime();
            total = 0;
            for (double[] row : rows) total += score(row);
            best = Math.min(best, (clock.getCurrentThreadCpuTime() - start) / 1e9 / {rows});
        }}
        System.out.print(best + " " + total);
    }}
}}
"""
SIZES = {"rows": ROWS, "columns": COLUMNS, "rounds": ROUNDS}


def timed(folder, build, start, x):
    subprocess.run(build, cwd=folder, check=True)
    done = subprocess.run(start, cwd=folder, input=x.tobytes(), stdout=subprocess.PIPE, check=True)
    return tuple(map(float, done.stdout.split()))


def in_c(folder, header, call, x):
    (folder / "timing.c").write_text(C_MAIN.format(header=header, call=call, **SIZES))
    sources = [path.name for path in folder.glob("*.c")]
    return timed(folder, ["cc", "-O3", "-o", "timing", *sources, "-lm"], ["./timing"], x)


def in_java(folder, code, call, x, *flags):
    (folder / "Model.java").write_text(code)
    (folder / "Main.java").write_text(JAVA_MAIN.format(call=call, **SIZES))
    return timed(folder, ["javac", "Model.java", "Main.java"], ["java", *flags, "Main"], x)


def our_c(folder, fitted, x):
    model = rulekit.import_model(fitted)
    (folder / "model.c").write_text(model.export("c"))
    fields = ", ".join(f".{name} = x[{NAMES.index(name)}]" for name in model.inputs)
    header = '#define MODEL_DECLARATIONS_ONLY\n#include "model.c"'
    return in_c(folder, header, f"model_row row = {{{fields}}}; total += model_predict(&row);", x)


def m2cgen_c(folder, fitted, x):
    (folder / "model.c").write_text(m2cgen.export_to_c(fitted))
    return in_c(folder, "double score(double *);", "total += score(x);", x)


def tl2cgen_c(folder, fitted, x, **parameters):
    tl2cgen.generate_c_code(treelite.frontend.from_lightgbm(fitted.booster_), folder, parameters)
    call = f"""
        union Entry row[{COLUMNS}];
        double answer = 0;
        for (int j = 0; j < {COLUMNS}; j++) row[j].fvalue = x[j];
        predict(row, 0, &answer);
        total += answer;
    """
    return in_c(folder, '#include "header.h"', call, x)


def our_java(folder, fitted, x):
    model = rulekit.import_model(fitted)
    fields = "".join(f"row.{name} = x[{NAMES.index(name)}]; " for name in model.inputs)
    call = f"var row = new Model.Row(); {fields} return Model.predict(row);"
    return in_java(folder, model.export("java"), call, x)


def m2cgen_java(folder, fitted, x, *flags):
    return in_java(folder, m2cgen.export_to_java(fitted), "return Model.score(x);", x, *flags)


RACES = {
    "C, cc -O3": {
        "rulekit": our_c,
        "m2cgen": m2cgen_c,
        "tl2cgen": tl2cgen_c,
        "tl2cgen, quantize": lambda *given: tl2cgen_c(*given, quantize=1),
    },
    "Java": {
        "rulekit": our_java,
        "m2cgen": m2cgen_java,
        "m2cgen, -XX:-DontCompileHugeMethods": lambda *given: m2cgen_java(
            *given, "-XX:-DontCompileHugeMethods"
        ),
    },
}


def results(runners, fitted, x):
    ours, expected = None, fitted.booster_.predict(x).sum()
    for name, run in runners.items():
        with tempfile.TemporaryDirectory() as folder:
            took, total = run(Path(folder), fitted, x)
        assert np.isclose(total, expected, rtol=1e-6), f"{name} gave other answers than LightGBM"
        ours = ours or took
        yield [name, duration(took), f"{took / ours:.1f}"]


def main():
    sys.setrecursionlimit(20_000)  # for m2cgen
    frame = floats(2 * ROWS, COLUMNS, classes=0, seed=0)
    x, y = frame.select(NAMES).to_numpy(order="c"), frame["y"].to_numpy()
    fitted = lightgbm.LGBMRegressor(n_estimators=TREES, verbose=-1)
    fitted.fit(x[:ROWS], y[:ROWS], feature_name=NAMES)
    for title, runners in RACES.items():
        print_table([f"{title}, {TREES} trees", "A row", "Of rulekit's"], results(runners, fitted, x[ROWS:]))


if __name__ == "__main__":
    main()
