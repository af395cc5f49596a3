import re

import numpy as np
import pytest

from tinygrad_edu.data import TableEncoder, read_table
from tinygrad_edu.errors import InputError

CLEAN = """city,size,rooms,price
Oslo,50.5,2,1200.5
Zürich,,3,2400
Oslo,71.25,1,980
,80,4,3100.25
Zürich,64,2,1500
"""
EXPECTED = {
    "city": ["Oslo", "Zürich", "Oslo", None, "Zürich"],
    "size": [50.5, np.nan, 71.25, 80, 64],
    "rooms": [2, 3, 1, 4, 2],
    "price": [1200.5, 2400, 980, 3100.25, 1500],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


SAVED_AS = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": re.sub(r"([^,\n]+)", r'"\1"', CLEAN),
    "case and accents": CLEAN.replace("Oslo,71", "OSLO,71").replace("ü", "u\u0308", 1),
    "empty rows": "\n" + CLEAN.replace("980\n", "980\n\n  \n,,,\n"),
    "title": "Houses, 2024\n\n" + CLEAN,
    "padded title": "Houses,,,\nExported,today,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "missing words": CLEAN.replace(",,", ", N/A ,").replace("\n,", "\nNA,"),
    "decimal comma": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200").replace("2400", "2.400"),
    "thousands spaces": GERMAN.replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"').replace("2400", '"2,400"'),
    "currency": re.sub(r"([\d.]+)\n", r"$\1\n", CLEAN),
    "unit": re.sub(r"([\d.]+)\n", r"\1 kr\n", CLEAN),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them(read, form):
    table = read(SAVED_AS[form])
    np.testing.assert_equal({name: column.tolist() for name, column in table.items()}, EXPECTED)


def test_another_encoding_gives_the_same_features(read):
    ours, clean = (TableEncoder().fit_transform(read(text)) for text in (CLEAN.encode("cp1252"), CLEAN))
    assert sorted(ours.T.tolist()) == sorted(clean.T.tolist())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "line 1: no rows"),
        (CLEAN.encode("utf-16"), "line 1: .*UTF-8"),
        (b"PK\x03\x04\x00\x00", "workbooks"),
        (CLEAN.replace("71.25", "7l.25"), "line 4: '7l.25' is not a number.*'size'"),
        (CLEAN.replace("71.25", "#DIV/0!"), "line 4: '#DIV/0!'"),
        (CLEAN.replace("71.25", "inf"), "line 4: 'inf'"),
        (CLEAN.replace("71.25", "1e300"), "line 4: '1e300'"),
        (CLEAN.replace("71.25", "71_25"), "line 4: '71_25'"),
        (CLEAN.replace("71.25", '"71,25"'), "line 4: '71,25'"),
        (CLEAN.replace("980", "9 k"), "line 4: '9 k'"),
        ("a,b\n" + "x,trace\n" * 9 + "x,1.5\nx,2\n", "line 2: 'trace'"),
        (CLEAN.replace("980", "9,80"), "line 4: the row has 5"),
        (CLEAN[:-8], "line 6: the row has 2"),
        (CLEAN.replace("Oslo", '"Oslo', 1), "line 2: .*quote"),
        (CLEAN.replace("price\n", "price\n,m2,,kr\n"), "line 2: 'm2'"),
        (CLEAN + CLEAN, "line 7: 'size'"),
        (CLEAN + "Total,,,9180.75\n", "line 7: .*sums up"),
        (CLEAN + "Summe,,12,9180.75\n", "line 7: .*sums up"),
        (CLEAN.split("\n", 1)[1], "line 1: this is data"),
        (CLEAN.replace("rooms", "size"), "2 columns are named 'size'"),
        ('a,b\n"1,2",1.125\n"2,3",1.250\n', "line 2: '1.125' may be"),
        ("a;b\n1.234;5\n987;6\n", "line 2: '1.234' may be"),
        ('a,b\n"1,234",5\n987,6\n', "line 2: '1,234' may be"),
    ],
)
def test_what_cannot_be_read_names_the_line_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_line_numbers_hold_far_down_a_file_with_line_breaks_in_cells(read):
    text = 'note,x\n"two\nlines",1\n' + "a,1.5\n" * 20_000
    with pytest.raises(InputError, match="line 20004: 'oops'"):
        read(text + "a,oops\n")
    with pytest.raises(InputError, match="line 20004: .*NUL"):
        read(text + "a\0,1\n")


def test_options_settle_what_is_ambiguous(read):
    text = "Kids;Sum;Note\n1;1.234;1\n3+;987;x\n"
    table = read(text, text=["kids"], drop="NOTE", decimal=",")
    assert {name: column.tolist() for name, column in table.items()} == {
        "Kids": ["1", "3+"],
        "Sum": [1234, 987],
    }
    with pytest.raises(InputError, match="no column 'age'. The columns are 'Kids'"):
        read(text, drop=["age"])


def test_text_that_only_resembles_numbers_stays_text(read):
    table = read("a,b,c,d,e\n1st,A1,10-19,2020-01-31,none\n2nd,B2,20-29,2020-02-01,mild\n")
    assert [column[0] for column in table.values()] == ["1st", "A1", "10-19", "2020-01-31", "none"]


def column(*cells):
    return "x,y\n" + "".join(f'"{cell}",{row % 7}.5\n' for row, cell in enumerate(cells))


WHOLE, FRACTIONS = [*range(100, 300, 3)], [round(row * 0.37, 2) for row in range(70)]


@pytest.mark.parametrize(
    "cells",
    [
        [*range(17000, 17074), *(f"PC {row}" for row in range(25)), "LINE"],
        [*range(5000, 5097), "C5001", "85123A", "B-77"],
        ["1Fam"] * 40 + ["2fmCon", "Duplex", "Twnhs"] * 3,
        ["1Story", "2Story", "1.5Fin", "2.5Unf", "SLvl"] * 5,
        [f"{year} {month}" for year in range(1990, 1995) for month in ("Jan", "Feb", "Mar", "Apr", "May")],
        [*range(2, 11), "J", "Q", "K", "A"] * 4,
        ["1Level", "2Level"] * 9,
        [0, 1, 2] * 9 + ["3+"],
        [2, 3, 4, "5more"] * 5,
        [f"{row}{seat}" for row in range(1, 9) for seat in "ABC"],
    ],
)
def test_codes_and_levels_are_text_with_a_note(read, capsys, cells):
    assert read(column(*cells))["x"].tolist() == [str(cell) for cell in cells]
    assert "Took 'x' as text" in capsys.readouterr().err


@pytest.mark.parametrize(
    "cells",
    [
        [*WHOLE, "1o5"],
        [*WHOLE, "300+"],
        [*WHOLE, *["unknown", "refused", "absent"] * 9],
        [*FRACTIONS, "<0.01", "<0.05", ">30"],
        [1, 2, 3] * 9 + ["three"],
        [f"{value} kg" for value in WHOLE] + [f"{value} lb" for value in WHOLE[:30]],
        [f"{value}kg" for value in WHOLE] + [f"{value}lb" for value in WHOLE[:30]],
        ["1,5", "2,25", "3,5", 4, 5] * 3,
        ["1,5", "2,25"] * 3,
    ],
)
def test_a_stray_among_measurements_is_an_error(read, cells):
    with pytest.raises(InputError, match="is not a number"):
        read(column(*cells))


@pytest.mark.parametrize(
    "odd", ["-.5", "7.", "NA", "1e-3", "0.1234567890123456789", "1.2.3", ".-5", "5-", "9" * 25]
)
@pytest.mark.parametrize("form", ["{}", "-{}.25"])
def test_a_long_column_reads_exactly_as_float_does(read, odd, form):
    cells = [*map(form.format, range(1001)), odd]
    try:
        expected = [float(cell.replace("NA", "nan")) for cell in cells]
    except ValueError:
        with pytest.raises(InputError, match="line 1003"):
            read(column(*cells))
    else:
        np.testing.assert_array_equal(read(column(*cells))["x"], expected)


def test_a_rare_full_stop_is_a_spelling(read):
    assert set(read(column(*["yes", "no"] * 20, "Yes."))["x"]) == {"yes", "no"}


def test_padded_numbers_may_have_a_letter(read):
    assert read(column(*(f"{n:03}" for n in range(1, 140)), "136A"))["x"][[0, -1]].tolist() == ["001", "136A"]


def test_an_id_may_have_a_letter(read):
    assert read(column(*WHOLE, "15A").replace("x", "Order ID"))["Order ID"][-1] == "15A"


def test_one_error_names_every_column_that_has_a_stray(read):
    with pytest.raises(InputError, match="(?s)line 4: '7l.25'.*'size'.*line 3: '24oo'.*'price'"):
        read(CLEAN.replace("71.25", "7l.25").replace("2400", "24oo"))


@pytest.mark.parametrize(
    "text", [["555.100.200", "555.100.201"], ["1,2", "see note", "none given", "1,2,3", "all"]]
)
def test_text_has_no_say_in_the_decimal_mark(read, text):
    table = read("note,kg\n" + "".join(f'"{cell}",1.125\n' for cell in text))
    assert (table["note"].tolist(), table["kg"][0]) == (text, 1.125)


def test_a_rare_spelling_joins_the_common_one(read, capsys):
    assert set(read(column("oslo", *["Oslo", "Rome"] * 20, "OSLO "))["x"]) == {"Oslo", "Rome"}
    assert "'oslo' is 'Oslo'" in capsys.readouterr().err


def test_common_spellings_are_ambiguous_and_both_readings_work(read):
    text = column(*["AA", "Aa", "aa", "NA"] * 5)
    with pytest.raises(InputError, match="line 3: column 'x' has 'AA'.*--text.*--ignore-case"):
        read(text)
    assert read(text, ignore_case="x")["x"][:4].tolist() == ["AA", "AA", "AA", None]
    assert TableEncoder().fit(read(text, text="x")).names == ["x=AA", "x=Aa", "x=aa", "x=NA", "y"]
    with pytest.raises(InputError, match="two of"):
        read(text, text="x", drop="x")


def test_a_workbook_reads_as_its_csv(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    sheet = book.create_sheet()  # after an empty one
    for row in [["Houses"], [], list(EXPECTED), *zip(*EXPECTED.values(), strict=True)]:
        sheet.append([cell if cell == cell else None for cell in row])
    book.save(path := tmp_path / "houses.xlsx")
    np.testing.assert_equal({name: cells.tolist() for name, cells in read_table(path).items()}, EXPECTED)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match="not a readable workbook"):
        read_table(path)


@pytest.mark.parametrize(
    ("name", "values", "features"),
    [
        ("id", [1, 2, 3, 5, 8, 9, 10, 11], []),
        ("CustomerID", [900, 15, 7000, 42, None, 3, 81, 100], []),
        ("passengerid", range(0, 800, 100), []),
        ("Serial No.", range(8, 0, -1), []),
        ("shop_id", [1, 1, 1, 1, 9, 9, 9, 9], ["shop_id=1", "shop_id=9"]),
        ("Respondent", range(1, 9), []),
        ("Unnamed: 0.1", range(8), []),
        ("paid", range(8), ["paid"]),
        ("year", range(2000, 2008), ["year"]),
        ("index", [0.5, 1, 2, 3, 4, 5, 6, 7], ["index"]),
    ],
)
def test_an_id_is_never_a_quantity(name, values, features):
    assert TableEncoder().fit({"x": range(8), name: list(values)}).names == ["x", *features]


def test_an_id_that_repeats_in_order_is_no_quantity():
    numbers = [n * 2 // 3 for n in range(100)]
    assert TableEncoder().fit({"size": numbers, "Patient No.": numbers}).names == ["size"]


def test_headers_of_years_and_saved_row_numbers(read):
    table = read(",2019,2020,PassengerId\n0,5,6,2\n1,6,8,1\n")
    assert list(table) == ["unnamed: 0", "2019", "2020", "PassengerId"]
    assert TableEncoder().fit(table).names == ["2019", "2020"]


def test_encoder_learns_from_the_training_rows_only():
    encoder = TableEncoder().fit({"size": [1, None, 5, 2], "city": ["Oslo", "rome", None, "oslo "]})
    assert encoder.names == ["size", "city=(missing)", "city=Oslo", "city=rome"]
    unseen = {"city": ["Paris", "ROME", None], "size": [np.nan, 100, 3]}
    assert encoder.transform(unseen).tolist() == [[2, 0, 0, 0], [100, 0, 0, 1], [3, 1, 0, 0]]


def test_encoder_takes_a_dataframe():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"n": [1, None, 3], "t": ["a", None, "a"], "c": pandas.Categorical([7, 8, 7])})
    encoder = TableEncoder()
    assert encoder.fit_transform(frame).tolist() == [[1, 0, 1, 1, 0], [2, 1, 0, 0, 1], [3, 0, 1, 1, 0]]


def test_id_like_text_is_left_out_and_many_categories_are_capped():
    rows = range(20_000)
    table = {"id": [f"u{i}" for i in rows], "town": [f"t{i % 200}" for i in rows], "x": list(rows)}
    encoder = TableEncoder()
    assert encoder.fit_transform(table).shape == (20_000, 65)
    assert "Left out 'id'" in encoder.notes[0]
    assert "kept the 64 commonest" in encoder.notes[1]
