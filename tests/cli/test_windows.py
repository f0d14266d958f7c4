"""What differs on Windows, simulated."""

import contextlib
import gzip
import io
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import click
import polars as pl
import pytest

import rulekit
from rulekit.cli import main
from support.cli import run

ROWS = pl.DataFrame({"大小": [1, 2, 8, 9] * 5, "y": ["small", "small", "large", "large"] * 5})


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rulekit.fit(ROWS, "y").save("model.json")


@pytest.mark.parametrize(
    "write",
    [
        lambda path: path.write_bytes(gzip.compress(ROWS.write_csv().encode())),
        lambda path: path.write_text(ROWS.write_csv(), "utf-16"),
        ROWS.write_ndjson,
        lambda path: ROWS.write_excel(path.with_suffix(".xlsx")) and path.with_suffix(".xlsx").rename(path),
        lambda path: ROWS.write_parquet(path) or path.write_bytes(gzip.compress(path.read_bytes())),
    ],
    ids=["gzip", "UTF-16", "JSON Lines", "Excel", "gzip of Parquet"],
)
def test_temporary_files_have_names_and_wrappers(write, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", tempfile.NamedTemporaryFile)
    write(Path("data"))
    assert run("predict", "model.json", "data").out == ROWS.select("y").write_csv()
    assert rulekit.fit("data", "y", stream=True).n_rules == 2


def test_a_glob_is_one_argument(monkeypatch, capsys):
    ROWS.write_csv("a.csv")
    ROWS.write_csv("b.csv")
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(click.core.os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["rulekit", "predict", "model.json", "*.csv"])
    assert main() == 0
    assert len(capsys.readouterr().out.split()) == 41


def test_redirected_messages_keep_their_names():
    ROWS.drop("大小").write_csv("lacking.csv")
    err = io.TextIOWrapper(io.BytesIO(), "cp1252", "backslashreplace", write_through=True)
    with contextlib.redirect_stderr(err):
        main(["predict", "model.json", "lacking.csv"])
    assert "'大小'" in err.buffer.getvalue().decode()
