"""Text files as statistics programs and people write them, globs of them, and their limits."""

import tempfile

import polars as pl
import pytest

import rulekit
from rulekit import RulekitError
from rulekit.tables import ReadOptions, read_table, scan_table
from rulekit.tables.strictness import LONGEST_ROW

TOWNS = [(1.5, "Le Mans"), (22.25, "Metz"), (None, "L'Isle")]
LAYOUTS = {
    "aligned": "  size  town\n   1.5  Le Mans\n 22.25  Metz  \n   ---  L'Isle\n",
    "ruled": "size   town\n-----  -------\n1,5    Le Mans\n22,25  Metz\nNA     L'Isle\n",
    "spaces": 'size town\n1.5 "Le Mans"\n22.25 Metz\nNA L\'Isle\n',
    "from R": '"size" "town"\n"a" 1.5 "Le Mans"\n"b" 22.25 "Metz"\n"c" NA "L\'Isle"\n',
    "from R with tabs": "size\ttown\n1\t1.5\tLe Mans\n2\t22.25\tMetz\n3\tNA\tL'Isle\n",
    "single quotes": "'size','town'\n'1.5','Le Mans'\n'22.25','Metz'\n'','L''Isle'\n",
    "backslashes": "size,town\n1.5,'Le Mans'\n22.25,Metz\n?,'L\\'Isle'\n",
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, encoding="utf-8", **options):
        (tmp_path / "t.txt").write_text(text, encoding)
        frame = read_table(tmp_path / "t.txt", ReadOptions(**options)).frame
        assert scan_table(tmp_path / "t.txt", ReadOptions(**options)).rows.collect().equals(frame)
        return frame

    return write_and_read


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, read):
    frame = read(LAYOUTS[layout])
    assert (frame.columns, frame.rows()) == (["size", "town"], TOWNS)


@pytest.mark.parametrize(
    "text",
    [
        "town\nLe Mans\nLe Havre\nLa Baule\n",
        "era,x\n'90s,1\n'80s,2\n",
        "town,2023,2024\nMetz,5,6\nNancy,7,8\n",
        "0,1,2\n5,6,7\n8,9,9\n",
        "400.5,410,420,430,440,kind\n1,2,3,4,5,a\n",
        "x,y\n1.5,a\n1.50,b\n2.05,c\n1.1,a\n1.10,b\n",
        "a b,c\n1 x,2\n3 y,4\n",
    ],
)
def test_ordinary_files_are_not_taken_for_those(text, read):
    lines = text.splitlines()
    frame = read(text)
    assert (frame.columns, frame.height) == (lines[0].split(","), len(lines) - 1)


@pytest.mark.parametrize(
    ("text", "message", "options", "first"),
    [
        ("4.5,4.5,a\n3,1,b\n", "--header-row 0", {"header_row": 0}, "4.5"),
        ("Ann,34\nBo,51\n", "--header-row 0", {"header_row": 0}, "Ann"),
        ("red,yes\n" + "red,no\nblue,yes\n" * 4, "--header-row 0", {"header_row": 0}, "red"),
        ("v,y\n2.10,a\n2.9,b\n", "versions", {"types": {"v": "text"}}, "2.10"),
        ("v,y\n" + "3.1,a\n3.2,b\n" * 900 + "3.10,a\n", "versions", {"types": {"v": "number"}}, "3.1"),
        ("born,y\n25/03/58,a\n01/02/91,b\n", "1958 or in 2058", {"first_year": 1925}, "1958-03-25"),
        ("a,b\n1,5,x\n2,5,y\n3,5,z\n", "too few names", {"header_row": 2}, "2"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_doubt_stops_the_reading_and_names_the_option(text, message, options, first, read):
    with pytest.raises(RulekitError, match=message):
        read(text)
    assert str(read(text, **options)[0, 0]) == first


def test_an_encoding_in_doubt_stops_the_reading(read):
    text = "\n".join(["город,доход", "Москва,1", "Казань,2"])
    with pytest.raises(RulekitError, match=r"--encoding, perhaps to cp1251"):
        read(text, "cp1251")


def test_temporary_files_may_have_names_as_on_windows(read, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", tempfile.NamedTemporaryFile)
    assert read("城市,x\n广州,1\n", "gbk").rows() == [("广州", 1)]


@pytest.mark.parametrize(
    ("one", "other", "message"),
    [
        ("x;y\n1,5;a\n", "x,y\n1.250,a\n", r"a.csv needs --decimal comma and .*b.csv needs --decimal point"),
        ("x,y\n1.5,a\n", "x;y\n1.250;a\n", r"b.csv, '1.250' .* could be"),
        ("x,y\n13/01/2024,a\n", "x,y\n01/13/2024,a\n", r"a.csv needs --date-order dmy and .*b.csv"),
    ],
)
def test_files_of_a_glob_that_disagree_are_named(one, other, message, tmp_path):
    (tmp_path / "a.csv").write_text(one)
    (tmp_path / "b.csv").write_text(other)
    with pytest.raises(RulekitError, match=message):
        read_table(tmp_path / "*.csv")


def test_a_glob_may_not_mix_text_with_parquet(tmp_path):
    pl.DataFrame({"x": [1]}).write_parquet(tmp_path / "a.parquet")
    (tmp_path / "b.csv").write_text("x\n2\n")
    with pytest.raises(RulekitError, match="one kind"):
        read_table(tmp_path / "*")


@pytest.mark.parametrize("n_rows", [0, 300])
@pytest.mark.parametrize("piece", ["ab", "a" * 999 + "\n"])
def test_a_row_past_the_limit_is_refused(n_rows, piece, read):
    cell = piece * (LONGEST_ROW // len(piece) + 1)
    with pytest.raises(RulekitError, match=f"Row {n_rows + 2} .* limit of 4,000,000"):
        read("x,note\n" + "1,a\n" * n_rows + f'2,"{cell}"\n')


@pytest.mark.parametrize("stream", [False, True])
def test_the_target_may_be_typed_in_another_case(stream, tmp_path):
    (tmp_path / "t.csv").write_text("x,Sold\n" + "1,no\n9,yes\n" * 9)
    model = rulekit.fit(tmp_path / "t.csv", "sold", features=["x"], stream=stream)
    assert model.evaluate(tmp_path / "t.csv", stream=stream).metrics["accuracy"] == 1
