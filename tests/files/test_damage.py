"""No row or file is lost: damaged input, a full disk, odd paths, and outputs among the inputs."""

import errno
import gzip
import io
import os
import tempfile
import zipfile
from pathlib import Path

import polars as pl
import pytest

import rulekit
from rulekit.tables import read_table
from rulekit.tables.batching import batches
from support.cli import run

ROWS = pl.DataFrame({"x": [None if n % 7 == 0 else n % 10 for n in range(90)]}).with_columns(
    y=pl.when(pl.col("x") > 4).then(pl.lit("high")).otherwise(pl.lit("low"))
)
linux_only = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@pytest.fixture(autouse=True)
def parts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("parts").mkdir()
    for name in "abc":
        ROWS.write_parquet(f"parts/{name}.parquet", compression="uncompressed")
    rulekit.fit(ROWS, "y").save("model.json")


def refusal(*arguments):
    before = set(Path().rglob("*"))
    done = run(*arguments)
    assert done.status == 1 and done.err.splitlines()[-1].startswith("error: ")
    assert set(Path().rglob("*")) == before
    return done.err.splitlines()[-1]


@pytest.fixture(scope="module")
def damaged():
    """The file with one byte changed, by the kind of exception that Polars then raises."""
    ROWS.write_parquet(file := io.BytesIO(), compression="uncompressed")
    sound, found = file.getvalue(), {}
    for place in range(4, 200):
        content = sound[:place] + bytes([sound[place] ^ 0x7C]) + sound[place + 1 :]
        try:
            pl.scan_parquet(content).collect(engine="streaming")
        except pl.exceptions.PanicException:
            found.setdefault("panic", content)
        except (pl.exceptions.PolarsError, OSError):
            found.setdefault("error", content)
        if len(found) == 2:
            break
    return found | {"cut": sound[:-30]}


@pytest.mark.parametrize("kind", ["panic", "error", "cut"])
@pytest.mark.parametrize("data", ["parts", "parts/*.parquet"])
@pytest.mark.parametrize(
    "command",
    [
        "predict model.json {}",
        "predict model.json {} -o out.csv",
        "predict model.json {} -o out.xlsx",
        "fit {} --target y -o out.json",
        "fit {} --target y --stream -o out.json",
        "evaluate model.json {} --stream",
    ],
)
def test_the_damaged_file_is_named(command, data, kind, damaged):
    if kind not in damaged:
        pytest.skip("this Polars does not panic on any of these bytes")
    Path("parts/b.parquet").write_bytes(damaged[kind])
    assert f"Cannot read {Path('parts/b.parquet')}" in refusal(*command.format(data).split())


def test_an_empty_part_of_a_folder_is_not_passed_over():
    Path("parts/b.parquet").write_bytes(b"")
    assert "b.parquet: it is empty" in refusal("predict", "model.json", "parts")


def test_batches_keep_their_order_and_may_be_abandoned():
    rows = pl.LazyFrame({"n": range(5000)})
    assert pl.concat(batches(rows, 100)).equals(rows.collect())
    assert next(batches(rows, 100)).height == 100


@pytest.mark.parametrize("data", ["parts", "parts/*", "par*", "**/*.parquet", "linked"])
@pytest.mark.parametrize(
    "command", ["predict model.json {} -o", "fit {} --target y -o", "report model.json {} -o"]
)
def test_no_output_replaces_a_part_of_the_input(command, data):
    Path("linked").mkdir()
    Path("linked/more").symlink_to("../parts")
    assert "also an input" in refusal(*command.format(data).split(), "parts/b.parquet")
    assert pl.read_parquet("parts/b.parquet").equals(ROWS)


def test_no_file_of_a_build_replaces_a_part_of_the_input():
    Path("rulekit.toml").write_text('data = "parts"\ntarget = "y"\nmodel = "parts/b.parquet"')
    assert "also an input" in refusal("build")


def test_a_new_file_in_the_input_folder_is_not_read():
    assert run("predict", "model.json", "parts", "-o", "parts/out.parquet").status == 0
    assert pl.read_parquet("parts/out.parquet").height == 3 * ROWS.height


@linux_only
@pytest.mark.parametrize("ending", ["csv", "csv.gz", "parquet", "arrow", "jsonl", "xlsx"])
def test_a_full_disk_is_blamed_on_the_output(ending):
    Path(f"out.{ending}").symlink_to("/dev/full")
    message = refusal("predict", "model.json", "parts", "-o", f"out.{ending}")
    assert message == f"error: Cannot write out.{ending}: {os.strerror(errno.ENOSPC)}."


@linux_only
@pytest.mark.parametrize(
    "content",
    [gzip.compress(ROWS.write_csv().encode()), ROWS.write_ndjson().encode(), b"Title\n\nx,y\n1,a\n"],
)
def test_a_full_temporary_folder_is_not_blamed_on_the_input(content, monkeypatch):
    Path("data").write_bytes(content)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Path("/dev/full").open("w+b"))  # noqa: SIM115
    assert "Set TMPDIR" in refusal("predict", "model.json", "data")


@pytest.mark.parametrize(
    "path", ["loop", "loop/x.csv", "n" * 5000, "~nobody-at-all/x.csv"], ids=lambda p: p[:10]
)
def test_an_impossible_path_is_a_plain_error(path):
    Path("loop").symlink_to("loop")
    Path("rulekit.toml").write_text(f'data = "parts"\ntarget = "y"\nmodel = "{path.replace("~", "loop/")}"')
    model = rulekit.load("model.json")
    for call in (model.save, model.predict, rulekit.load, rulekit.build, lambda _: rulekit.build()):
        with pytest.raises(rulekit.RulekitError):
            call(path)
    refusal("predict", "model.json", "parts", "-o", path)
    refusal("export", "model.json", "--to", path)


def test_a_loop_of_folders_does_not_repeat_the_rows():
    Path("parts/again").symlink_to(".")
    assert "leads back" in refusal("predict", "model.json", "parts/**/*.parquet")


def zipped(members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def with_method(content, method):
    place = content.index(b"PK\x01\x02") + 10
    return content[:place] + bytes([method]) + content[place + 1 :]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (zipped({}), "holds 0 files"),
        (zipped({"a.csv": "x\n1", "b.csv": "x\n2"}), "holds 2 files"),
        (with_method(zipped({"a.csv": "x\n1"}), 9), "cannot be unpacked"),
        (with_method(zipped({"a.csv": "x\n1" * 99}), 14), "cannot be unpacked"),
        (zipped({"a.csv": "x\n1"})[:-9], "cannot be unpacked"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "as a workbook"),
        (with_method(zipped({"content.xml": "<a/>", "mimetype": ""}), 9), "as a workbook"),
    ],
    ids=range(7),
)
def test_an_odd_zip(content, words):
    Path("data.zip").write_bytes(content)
    assert words in refusal("predict", "model.json", "data.zip")


def test_a_compressed_file_in_a_zip_is_read():
    Path("data.zip").write_bytes(zipped({"a.csv.gz": gzip.compress(ROWS.write_csv().encode())}))
    assert read_table("data.zip").frame.equals(ROWS)
