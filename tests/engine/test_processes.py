"""Fits beside other threads, after a fork, from a read-only install, and under Ctrl-C."""

import os
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import rulekit
from benchmarks import tables
from support.needs import EXAMPLES, PROJECT

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def start(code, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(code)],
        cwd=PROJECT / "tests",
        env={**os.environ, **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def output_of(code, **environment):
    with start(code, **environment) as process:
        return process.communicate()[0].strip()


def test_fits_from_several_threads_give_the_models_of_one():
    frames = [tables.mixed(30_000, seed=seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda frame: rulekit.fit(frame, "y", max_depth=5), frames))
    assert together == [rulekit.fit(frame, "y", max_depth=5) for frame in frames]


@posix_only
def test_a_forked_child_fits_and_predicts():
    code = """
        import logging, os, signal, warnings
        import polars as pl
        import rulekit
        from benchmarks import tables

        logging.disable(), warnings.simplefilter("ignore")
        frame = tables.mixed(260_000, 3, 2).with_columns(x=tables.half_missing(260_000)["x0"])
        frame = frame.with_columns(flag=pl.col("x") > 0, n2=pl.when(pl.col("x") < 1).then("n2"))
        cases = [(frame, "y"), (frame.head(900), "x"), (frame.head(900), "t0"), (frame.head(900), "flag")]

        def work():
            models = [rulekit.fit(table, target, max_depth=4) for table, target in cases]
            models.append(rulekit.fit_rules(frame.head(900), "y"))
            return models, [model.predict(frame).to_list() for model in models]

        expected = work()
        if not os.fork():
            signal.alarm(40)
            print(work() == expected, flush=True)
            os._exit(0)
        os.wait()
    """
    assert output_of(code) == "True"


@posix_only
@pytest.mark.parametrize("parent", ["pl.read_csv(path).sort('play')", "None"])
def test_a_forked_child_reads_a_file_or_is_refused(parent):
    code = f"""
        import os, signal, warnings
        import polars as pl
        import rulekit

        warnings.simplefilter("ignore")
        path = {str(EXAMPLES / "weather24.csv")!r}
        {parent}
        if not os.fork():
            signal.alarm(40)
            try:
                print(rulekit.parse_rules('ELSE play = "yes"').predict(path).len(), flush=True)
            except rulekit.RulekitError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
    """
    assert ("24" if parent == "None" else "'spawn'") in output_of(code).replace("weather24", "")


@posix_only
def test_a_forked_child_is_refused_what_would_hang():
    code = f"""
        import os, signal, warnings
        import polars as pl
        import rulekit

        warnings.simplefilter("ignore")
        frame = pl.read_csv({str(EXAMPLES / "weather24.csv")!r})
        model = rulekit.fit(frame, "play")
        if not os.fork():
            signal.alarm(40)
            for work in (model.evaluate, model.recount, model.report, lambda _: model.importances()):
                try:
                    work(frame)
                except rulekit.RulekitError as error:
                    print(error, flush=True)
            os._exit(0)
        os.wait()
    """
    assert output_of(code).count("'spawn'") == 4


@posix_only
def test_sigterm_stops_the_writing_and_leaves_no_scratch_file(tmp_path):
    code = f"""
        import time
        import polars as pl
        from rulekit.tables.writing import writer_for

        def slowly(batch):
            print("writing", flush=True)
            time.sleep(0.1)
            return batch

        rows = pl.concat([pl.LazyFrame({{"n": range(1000)}})] * 2000).map_batches(slowly, streamable=True)
        writer_for({str(tmp_path / "out.parquet")!r})(rows, "the table")
    """
    with start(code) as process:
        try:
            assert "writing" in process.stdout.readline() and list(tmp_path.iterdir())
            process.terminate()
            assert process.wait(30) == -signal.SIGTERM
        finally:
            process.kill()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("options", "variable"), [({"threads": 1}, "UNUSED"), ({}, "OMP_NUM_THREADS")])
def test_a_limit_of_one_thread_is_honoured(options, variable, monkeypatch):
    monkeypatch.setenv(variable, "1")
    used = set()

    def watched(splits):
        used.add(threading.current_thread())
        return splits.weights.min(axis=0)

    rulekit.fit(tables.floats(15_000), "y", criterion=watched, max_depth=3, prune=None, **options)
    assert used == {threading.current_thread()}


def test_a_fit_needs_nowhere_to_keep_compiled_code():
    code = f"""
        import tempfile

        def read_only(*arguments, **options):  # how Numba tries a folder; permissions do not bind root
            raise PermissionError

        tempfile.TemporaryFile = read_only
        import rulekit
        from rulekit.backends.memory.kernels import build_histograms

        print(rulekit.fit({str(EXAMPLES / "weather24.csv")!r}, "play", algorithm="id3").depth > 1)
        print(build_histograms.stats.cache_path)
    """
    assert output_of(code).split() == ["True", "None"]


@posix_only
def test_ctrl_c_stops_a_fit_and_its_threads():
    code = """
        import threading
        import rulekit
        from benchmarks import tables

        def endless(splits):  # peels off one row a level, so the fit would take hours
            if splits.depth == 1:
                print("growing", flush=True)
            return splits.weights[0] + 0.0

        try:
            rulekit.fit(tables.floats(300_000), "y", criterion=endless, prune=None)
        except KeyboardInterrupt:
            print("threads left:", threading.active_count())
    """
    with start(code) as process:
        try:
            assert "growing" in process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0].endswith("threads left: 1\n")
        finally:
            process.kill()
