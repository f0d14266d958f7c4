"""Which files are streamed, and what streaming leaves behind."""

import errno
import io
import tempfile

import polars as pl
import pytest

import rulekit
from benchmarks import tables
from rulekit.backends import LargeTable, SourceOptions, open_data, profiling, spill_file, streaming
from rulekit.tables import ReadOptions
from support import cli
from support.backends import payments
from support.needs import EXAMPLES


@pytest.mark.parametrize(
    ("rows", "stream", "streamed"),
    [(100, None, False), (101, None, True), (101, False, False), (5, True, True)],
)
def test_size_decides_unless_the_user_does(rows, stream, streamed, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "LOADED_CELLS", 400)
    frame = payments(rows)
    frame.write_csv(tmp_path / "rows.csv")
    frame.write_parquet(tmp_path / "rows.parquet")
    for data in (frame.lazy(), tmp_path / "rows.csv", tmp_path / "rows.parquet"):
        with open_data(data, SourceOptions(stream=stream), ReadOptions()) as table:
            assert isinstance(table, LargeTable) == streamed


def test_a_glob_of_csv_files_is_read_as_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "BATCH_CELLS", 2000)
    for index, part in enumerate(pl.read_csv(EXAMPLES / "churn.csv").iter_slices(700)):
        part.write_csv(tmp_path / f"part{index}.csv")
    files, options = str(tmp_path / "*.csv"), {"target": "churn", "prune": None, "max_depth": 5}
    model = rulekit.fit(files, stream=True, **options)
    assert model == rulekit.fit(EXAMPLES / "churn.csv", **options)
    assert model.evaluate(files, stream=True).metrics == pytest.approx(model.evaluate(files).metrics)


def test_categorical_and_enum_columns(monkeypatch):
    monkeypatch.setattr(streaming, "BATCH_CELLS", 30_000)
    frame = tables.mixed(25_000, integers=0, texts=3).with_columns(
        pl.col("t0").cast(pl.Categorical),
        pl.col("t1").cast(pl.Enum([f"value {index}" for index in range(9, -1, -1)])),
        y=pl.col("y").replace_strict([0, 1], ["b", "a"], return_dtype=pl.Enum(["unused", "b", "a"])),
    )
    options = {"target": "y", "prune": None, "max_depth": 4}
    assert rulekit.fit(frame.lazy(), stream=True, **options) == rulekit.fit(frame, **options)


def test_the_command_line_streams_and_scores(tmp_path):
    done = cli.run(
        "fit", EXAMPLES / "churn.csv", "--target", "churn", "--stream", "-o", tmp_path / "model.json"
    )
    assert "On held-out rows" in done.err
    measured = [
        cli.run("evaluate", tmp_path / "model.json", EXAMPLES / "churn.csv", *flag)
        for flag in ([], ["--stream"])
    ]
    assert measured[0].status == 0
    assert measured[0].out == measured[1].out


def test_a_lazy_frame_is_computed_once():
    seen = []
    rows = (
        payments(5000).lazy().map_batches(lambda batch: seen.append(batch.height) or batch, streamable=True)
    )
    rulekit.fit(rows, "fraud", stream=True)
    assert sum(seen) == 5000


def test_the_number_of_threads_changes_nothing():
    rows = tables.floats(30_000, 6, classes=0).lazy()
    one, two = (rulekit.fit(rows, "y", stream=True, max_depth=4, threads=threads) for threads in (1, 2))
    assert one == two


def test_unlimited_growth_gets_a_limit_and_says_so(monkeypatch, caplog):
    monkeypatch.setattr(profiling, "_UNPRUNED_LEAVES", 40)
    rows = tables.floats(21_000, 6).lazy()
    assert rulekit.fit(rows, "y", stream=True, prune=None, max_depth=6).n_rules > 40
    assert not caplog.text
    assert rulekit.fit(rows, "y", stream=True, prune=None).n_rules == 40
    assert "limited to 40 leaves" in caplog.text


def test_temporary_files_have_no_name(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    seen = []

    def looking(splits):
        seen.append(list(tmp_path.iterdir()))
        return splits.counts[0, 0]

    rulekit.fit(payments(500).lazy(), "fraud", stream=True, criterion=looking, prune=None, max_depth=2)
    assert seen
    assert not any(seen)


def test_a_full_disk_is_explained(monkeypatch):
    class Full(io.BytesIO):
        def write(self, _data):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(spill_file, "temporary_file", Full)
    with pytest.raises(rulekit.RulekitError, match=r"No space left.*Set TMPDIR"):
        rulekit.fit(payments(500).lazy(), "fraud", stream=True)


def test_a_damaged_file_is_explained(tmp_path):
    path = tmp_path / "rows.parquet"
    payments(5000).write_parquet(path)
    whole = path.read_bytes()
    path.write_bytes(whole[:4] + b"\xff" * 200 + whole[204:])
    with pytest.raises(rulekit.RulekitError, match="Cannot read"):
        rulekit.fit(path, "fraud", stream=True)
