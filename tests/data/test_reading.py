"""However a table is saved, it reads the same, or the message names the cause."""

import csv
import gzip
import io
import re
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.worksheet.formula import ArrayFormula

from minigrad.data import delimited, limits, read_table
from minigrad.data.cells import number
from tests.helpers import run_python

ROWS = [
    ["größe", "mass", "town", "ill"],
    [1.5, 1200, "Zürich", "yes"],
    [-0.25, 950, "Bern", "no"],
    [12.75, None, "Zürich", "no"],
    [3.0, 2300, "Bern", "yes"],
]


def as_csv(rows=ROWS, separator=",", decimal=".", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n", **dialect).writerows(
        [str(cell).replace(".", decimal) if isinstance(cell, float) else cell for cell in row]
        for row in rows
    )
    return text.getvalue()


def as_xlsx(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def cells(table):
    return [list(table), *([None if pd.isna(c) else c for c in row] for row in table.to_numpy())]


@pytest.fixture
def read(tmp_path):
    def read(content, name="table", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


PLAIN, GERMAN = as_csv(), as_csv(separator=";", decimal=",")
SAME = {
    "plain": PLAIN,
    "semicolons": as_csv(separator=";"),
    "decimal commas": GERMAN,
    "quoted decimal commas": as_csv(decimal=","),
    "thousands points": GERMAN.replace("1200", "1.200").replace("2300", "2.300"),
    "thousands spaces": GERMAN.replace("1200", "1\xa0200"),
    "thousands commas": PLAIN.replace("1200", '"1,200"'),
    "dollars": PLAIN.replace("1200", '"$1,200"').replace("950", "$ 950.00"),
    "euros": GERMAN.replace("1200", "1.200\xa0€").replace("-0,25", "-0,25 €"),
    "accounts": PLAIN.replace("-0.25", "($0.25)").replace("1.5", "$1.50"),
    "percentages": as_csv([ROWS[0], *([f"{100 * row[0]}%", *row[1:]] for row in ROWS[1:])]),
    "tabs": as_csv(separator="\t"),
    "doubled tabs": as_csv(separator="\t").replace("\t\t", "\tNA\t").replace("950", "\t950"),
    "aligned with spaces": "".join(
        "".join(f"{'?' if cell is None else cell:>9}" for cell in row) + " \n" for row in ROWS
    ),
    "single quotes": as_csv(quoting=csv.QUOTE_NONNUMERIC, quotechar="'"),
    "leading zeros": PLAIN.replace("12.75", "0" * 20 + "12.75"),
    "bars": as_csv(separator="|"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "spaces after quotes": as_csv(quoting=csv.QUOTE_ALL).replace('",', '" ,') + "\n",
    "spaces": PLAIN.replace(",", " , "),
    "typographic minus": PLAIN.replace("-", "−"),
    "words for empty": PLAIN.replace(",,", ",n/a,"),
    "question mark for empty": PLAIN.replace(",,", ",?,"),
    "decomposed accents": PLAIN.replace("ü", "u\u0308", 1),
    **{codec: PLAIN.encode(codec) for codec in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
    "Windows line ends": PLAIN.replace("\n", "\r\n"),
    "old Mac line ends": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.rstrip(),
    "title": "Survey, spring\n\n" + PLAIN,
    "padded title": "Survey 2024;;;\n;;;\n" + GERMAN,
    "export details": "# Exported: 2024-01-05\nRows,4\n" + PLAIN,
    "separator hint": "sep=;\n" + GERMAN,
    "group names": "Body,,Place,\n" + PLAIN,
    "empty rows": "\n" + PLAIN.replace("no\n", "no\n\n  \n,,,\n") + ",,,\n\n",
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "trailing separators below the header": PLAIN.replace("\n", ",,\n").replace(",,\n", "\n", 1),
    "totals": PLAIN + "Total,4450,,\n",
    "totals with words for empty": PLAIN + "Total,4450,NA,NA\n",
    "workbook": as_xlsx(Data=ROWS),
    "workbook with notes": as_xlsx(Notes=[["About"], ["this"]], Data=[["Title"], [], *ROWS]),
    "workbook with a margin": as_xlsx(Data=[[], *([None, *row] for row in ROWS)]),
    "workbook of text": as_xlsx(Data=list(csv.reader(GERMAN.splitlines(), delimiter=";"))),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_reads_the_same(read, form):
    table = read(SAME[form])
    assert cells(table) == ROWS
    assert [str(dtype) for dtype in table.dtypes] == ["float64"] * 2 + ["category"] * 2


@pytest.mark.parametrize(
    "rows",
    [
        ROWS[1:],
        [[5, 3, 1], [4, 2, 0]],
        [[0, 1], [1, 0], [0, 0]],
        [[None, None, None, 1], [2, 3, 4, 0], [5, 6, 7, 1]],
        [["red", "big", "yes"], ["red", "small", "no"], ["blue", "big", "yes"]],
        [["Ann", 31, "yes"], ["Bob", 45, "no"]],
        [[1.5, 2.5]],
    ],
)
@pytest.mark.parametrize("save", [as_csv, lambda r: as_csv(r, ";", ","), lambda r: as_xlsx(S=r)])
def test_a_file_with_no_header_loses_no_row(read, rows, save):
    assert cells(read(save(rows))) == [[f"column {i + 1}" for i in range(len(rows[0]))], *rows]


@pytest.mark.parametrize(
    "rows",
    [
        [["0", "1", "2"], [5, 3, 1], [4, 2, 0]],
        [["2019", "2020", "2021", "won"], [5, 3, 2, 1], [4, 2, 2, 0]],
        [["25%", "50%", "name"], [5, 3, "Ann"], [4, 2, "Bob"]],
        [["size", "spam"], [5, "spam"], [4, "ham"]],
        [["colour", "size"], ["red", "big"], ["red", "small"]],
    ],
)
def test_unusual_headers_are_headers(read, rows):
    assert cells(read(as_csv(rows))) == rows


def test_the_index_is_the_row_that_a_spreadsheet_shows(read):
    table = read('Title\n\na,b\n1,"two\nlines"\n\n3,x\nNA,NA\n')
    assert list(table.index) == [4, 6, 7]
    assert table.attrs["notes"] == [
        "The table starts in row 3; the text above it is left out.",
        "Passed over 1 empty row inside the table.",
    ]


def test_a_comma_in_money_groups_thousands(read):
    assert cells(read('"$1,200",1\n-$950,0\n'))[1:] == [[1200, 1], [-950, 0]]


def test_mixed_units_are_not_numbers(read):
    table = read("a,b,c\n$5,15%,15%\n€5,12,0\n")
    assert cells(table)[1:] == [["$5", "15%", 0.15], ["€5", 12, 0]]


def test_words_keep_their_spelling_and_meaning(read):
    rows = [["x", "a", "b"], [1, "TRUE", "None"], [2, "FALSE", "-"], [3, "TRUE", "Average"]]
    assert cells(read(as_csv(rows))) == rows
    eclipses = [["kind", "x"], ["Ring", 1], ["Total", 2], ["Part", 3], ["Total", 4]]
    assert cells(read(as_csv(eclipses))) == eclipses


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows below 'a', 'b'.*--no-header"),
        ("% toy\n@relation toy\n@attribute a real\n@data\n1\n", "ARFF"),
        (as_xlsx(S=[["a", "b"], [1, 2], [3, "=A3+1"]]), "formula in B3 has no saved value"),
        (as_xlsx(S=[["a", "b"], [1, 2], [3, ArrayFormula("B3", "=A3")]]), "formula in B3"),
        ("a,b\n1.200 €,1\n950 €,0\n", "could be 1.2 or 1200"),
        ("a,b\n1.200 €,1.5\n950 €,0.5\n", "could be 1.2 or 1200"),
        ("a;b\n1.200;1\n950;0\n", "'1.200' in row 2 could be 1.2 or 1200.*--decimal"),
        ('a,b\n"1,200",1\n950,0\n', "could be 1200 or 1.2"),
        ("a\tb\n1,459 €\t1\n1,200 €\t0\n", "could be 1459 or 1.459"),
        ("x,7\n1,2\n3,4\n", "row 1 .* --header or --no-header"),
        ("a,b,a\n1,2,3\n", "two columns are named 'a'"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "row 3 has 2 cells"),
        ("a,b,c\n1,2,3\n4,5,6,7\n6,7,8\n", "row 3 has 4 cells"),
        ("a,b,c\n1,2,3,4,5\n4,5,6\n6,7,8\n", "row 2 has 5 cells"),
        ("a,b\n1,5,0\n2,5,1\n", "row 2 has 3 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', "row 3 .*quotation mark"),
        ('a,b\n1,"x\n2,y\n3,"z"\n', "row 2 .*quotation mark"),
        (b"\xd0\xcf\x11\xe0 and so on", r"old \.xls"),
        (as_xlsx(Data=ROWS)[:900], "damaged"),
        (bytes(range(256)), "not Unicode"),
        pytest.param("cell," * 40_000 + "\n", "40,000 columns is past the limit", id="wide"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_what_cannot_be_read_safely_is_refused(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_options_settle_what_is_ambiguous(read):
    assert list(read("a;b\n1.200;1\n950;0\n", decimal=",")["a"]) == [1200, 950]
    assert list(read("a;b\n1.200;1\n950;0\n", decimal=".")["a"]) == [1.2, 950]
    assert cells(read("x,7\n1,2\n", header=True)) == [["x", "7"], [1, 2]]
    assert len(read("x,7\n1,2\n", header=False)) == 2
    assert list(read("вес,y\n1,2\n".encode("cp1251"), encoding="cp1251")) == ["вес", "y"]
    book = as_xlsx(One=ROWS[:3], Two=ROWS)
    assert "'Two'" in read(book).attrs["notes"][0]
    assert cells(read(book, sheet="two")) == ROWS
    with pytest.raises(ValueError, match="no sheet 'Three'"):
        read(book, sheet="Three")
    with pytest.raises(ValueError, match="--encoding"):
        read(PLAIN, encoding="nonsense")


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", content)
    return file.getvalue()


@pytest.mark.parametrize(("name", "pack"), [("t.csv.gz", gzip.compress), ("t.ZIP", zipped)])
def test_a_compressed_file_is_read_up_to_a_limit(read, monkeypatch, name, pack):
    assert cells(read(pack(GERMAN.encode("cp1252")), name)) == ROWS
    with pytest.raises(ValueError, match="cannot read"):
        read(pack(PLAIN.encode())[:-30], name)
    bomb = pack(b"1,2\n" * 2_000_000)
    monkeypatch.setattr(limits, "UNZIPPED_BYTES", 4_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="past the limit of 4,000,000"):
            read(bomb, name)
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def test_a_formula_gives_its_saved_value(read):
    book = zipfile.ZipFile(io.BytesIO(as_xlsx(S=[["a", "b"], [1, "=A2+1"], [3, '=""']])))
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as copy:
        for name in book.namelist():  # as a spreadsheet program would save it
            xml = re.sub(rb"(A2\+1</f>)<v ?/?>(</v>)?", rb"\1<v>2</v>", book.read(name))
            copy.writestr(name, xml.replace(b'r="B3"', b'r="B3" t="str"'))
    assert cells(read(saved.getvalue()))[1:] == [[1, 2], [3, None]]


@pytest.mark.parametrize("text", ["x\n\n1\n2\n\n", 'x\n""\n1\n2\n""\n', "\n1\n2\n\n"])
def test_in_one_column_an_empty_row_is_an_empty_cell(read, text):
    assert cells(read(text))[1:] == [[None], [1], [2], [None]]


def test_spaces_in_some_cells_separate_nothing(read):
    assert cells(read("town\nNew York\nSan Jose\n")) == [["town"], ["New York"], ["San Jose"]]


def test_a_guessed_encoding_is_named(read):
    assert "cp1252" in read(PLAIN.encode("cp1252")).attrs["notes"][0]


def test_the_last_row_of_a_large_file_can_settle_its_encoding(read):
    text = "a,b\n" + f"1,{'x' * 1000}\n" * 17_000 + "2,Zürich\n"
    assert read(text.encode("cp1252"))["b"].iloc[-1] == "Zürich"


def test_rows_past_the_sample_are_read_alike(read, monkeypatch):
    monkeypatch.setattr(delimited, "_LAYOUT_SAMPLE", 64)
    rows = [["a", "b", "c"], *([i + 0.5, "x y", i] for i in range(40)), [1.5, "é", "late word"]]
    text = as_csv(rows).replace("x y", '"x\ny"')
    table = read((text + "\n" * 100).encode("cp1252"))
    assert cells(table) == rows
    assert list(table.index) == list(range(2, 43))
    with pytest.raises(ValueError, match="row 43 has 1 cell"):
        read(text + "7\n")


@given(st.floats(-1e9, 1e9))
def test_both_conventions_give_the_number(value):
    english = f"{value:,.2f}"
    assert number(english, ".") == round(value, 2)
    assert number(english.translate(str.maketrans(",.", ".,")), ",") == round(value, 2)


@pytest.mark.parametrize(
    "text",
    ["", ".", "-", "1,23", "1.2.3", "1_000", "10²", "e5", "0,123", "$", "$5%", "1$2", "(5)", "($5"],
)
def test_near_numbers_are_words(text):
    assert number(text, ".") is None


@pytest.mark.parametrize(
    ("limit", "content"),
    [("FILE_BYTES", "csv"), ("COLUMNS", "csv"), ("CELLS", "csv"), ("UNZIPPED_BYTES", "xlsx")],
)
def test_limits(read, monkeypatch, limit, content):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(ValueError, match="past the limit of 3"):
        read(PLAIN if content == "csv" else SAME["workbook"])


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ValueError, match="is a folder"):
        read_table(tmp_path)
    with pytest.raises(FileNotFoundError, match=re.escape("nowhere.csv")):
        read_table(tmp_path / "nowhere.csv")


def test_numbers_agree_with_numpy(tmp_path, patients):
    np.savetxt(path := tmp_path / "table.csv", np.column_stack(patients), "%.6f", ",")
    np.testing.assert_allclose(read_table(path), np.loadtxt(path, delimiter=","), rtol=1e-15)


def test_pandas_waits_until_a_table_is_read():
    code = "import sys, minigrad.data as d; d.penguins(); print('pandas' in sys.modules)"
    assert run_python("-c", code).stdout == "False\n"
