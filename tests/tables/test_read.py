import csv
import gzip
import io
import random
import subprocess
import sys
import zipfile
from contextlib import suppress
from datetime import date, datetime

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from leastloss.errors import InputError
from leastloss.tables import read
from leastloss.tables.read import Reading, read_table

CLEAN = "id,town,price\n007,Côte,1.5\n008,Peñalba,\n009,King’s Quay,30.25\n"
ROWS = [("007", "Côte", 1.5), ("008", "Peñalba", None), ("009", "King’s Quay", 30.25)]
SHEET = [("id", "town", "price"), *ROWS]


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        path = tmp_path / "homes.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, Reading(**options))

    return load


def typed(table):
    return table.columns(table.names)


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return content.getvalue()


def parquet():
    content = io.BytesIO()
    pl.DataFrame(ROWS, schema=SHEET[0], orient="row").write_parquet(content)
    return content.getvalue()


FORMS = {
    "clean": CLEAN,
    "mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": CLEAN.replace("\n", "\r"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "commas in titles only": "Homes, sold\nBy us, today\n"
    + CLEAN.replace(",", ";").replace(".", ","),
    "declared": "sep=:\n" + CLEAN.replace(",", ":"),
    "padded quotes": CLEAN.replace(",Côte,", ', "Côte" , '),
    "closing separators": CLEAN.replace("\n", ",\n"),
    "closing separators below the header": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "margin": "".join(f",{line}\n" for line in ["Homes,,", *CLEAN.splitlines()]),
    "titles": "Homes, spring\nBy the office\n\n" + CLEAN,
    "blank rows": "\n" + CLEAN.replace("008", "\n,,\n008") + "\n\n",
    "totals and footnote": CLEAN + "Total,,31.75\n\nSource: the land registry\n",
    "subtotals": CLEAN.replace("008", "Subtotal,,1.5\n008"),
    "gzip": gzip.compress(CLEAN.encode()),
    "Parquet": parquet(),
    "workbook": workbook(Homes=SHEET),
    "busy workbook": workbook(
        Notes=[["Hello"]], Homes=[["Homes"], [], *SHEET, ["Total", "", 31.75]]
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_ordinary_form_reads_as_the_clean_file(load, form):
    table = load(FORMS[form])
    assert table.names == ["id", "town", "price"]
    assert typed(table).rows() == ROWS


def test_the_reference_forms_are_read_or_refused_as_listed(shared):
    forms = shared / "forms"
    clean = typed(read_table(forms / "clean.csv"))
    listed = pl.read_csv(forms / "expected.tsv", separator="\t").rows()
    assert len(listed) == 34
    for file, expected, word in listed:
        if expected == "same":
            assert_frame_equal(typed(read_table(forms / file)), clean, check_exact=True)
        else:
            with pytest.raises(InputError) as refusal:
                typed(read_table(forms / file))
            assert word in str(refusal.value).replace(file, "")


def test_ames_keeps_none_as_a_category(shared):
    table = read_table(shared / "data/regression/ames.csv")
    assert typed(table).shape == (2930, 82)
    assert "None" in table.column("Mas.Vnr.Type")
    assert table.notes == []


def test_notes_tell_only_what_was_not_plain(load):
    plain, table = load(CLEAN), load(FORMS["commas in titles only"] + "Total;;31,75\n")
    typed(plain), typed(table)
    assert plain.notes == []
    assert table.notes == [
        "Read cells separated by semicolons.",
        "Took the column names from line 3.",
        "Left out the totals on line 7.",
        "In 'price', read numbers with a decimal comma.",
    ]


def test_a_dash_reads_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    table = read_table("-")
    assert (table.name, table.sources, typed(table).rows()) == ("standard input", [], ROWS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3 .* 3 cells"),
        ("a,b,c\n1,x,2\n3,x, y,\n4,z,5\n", "Line 3 .* 4 cells"),
        ('a,b\n1,x\n2,"y\n3,"z"\n', "line 3 .* quote"),
        ("a,b,c\n1,2,3\n4,5", "middle of line 3"),
        ("1.5,2\n3.5,4\n", "--header 0"),
        ("price\n1,2\n3,5\n", "--header"),
        (bytes(range(256)), "--encoding"),
        (FORMS["gzip"][:-9], "gzip: it is damaged"),
        (FORMS["Parquet"][:-9], "Parquet: it is damaged"),
        (FORMS["workbook"][:-99], "xlsx: it is damaged"),
        (workbook(May=SHEET, June=SHEET), r"--sheet one of \['May', 'June'\]"),
        (workbook(May=[]), "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_broken_file_is_refused_with_its_cause(load, content, cause):
    with pytest.raises(InputError, match=cause):
        load(content)


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a\nŁódź\n".encode("cp1250"), {"encoding": "cp1250"}, {"a": ["Łódź"]}),
        ("a b\n1 2\n", {"separator": " "}, {"a": [1], "b": [2]}),
        ("a\n1,5\n", {"separator": "tab"}, {"a": [1.5]}),
        ("1,2\n", {"header": 0}, {"column_1": [1], "column_2": [2]}),
        ("x,y\na,b\n1,2\n", {"header": 2}, {"a": [1], "b": [2]}),
        (workbook(May=SHEET, June=[["a"], [1]]), {"sheet": "june"}, {"a": [1]}),
        (workbook(May=SHEET, June=[["a"], [1]]), {"sheet": "2"}, {"a": [1]}),
    ],
    ids=range(7),
)
def test_an_option_settles_how_a_file_is_read(load, content, options, expected):
    assert typed(load(content, **options)).to_dict(as_series=False) == expected


@pytest.mark.parametrize(
    "options", [{"decimal": ";"}, {"encoding": "klingon"}, {"separator": "::"}, {"header": -1}]
)
def test_a_senseless_option_is_refused_by_name(load, options):
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        load(CLEAN, **options)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (",a\nx,y\nz,w\n", ["column_1", "a"]),
        ("a,,c\n1,2,3\n4,5,6\n", ["a", "column_2", "c"]),
        ("land,2019,2020\nx,1,2\ny,3,4\n", ["land", "2019", "2020"]),
        ("0,1,2\n5,6,7\n8,9,1\n", ["0", "1", "2"]),
        ('" floor\narea ",b\n1,2\n', ["floor area", "b"]),
        ("x^2,y\n1,2\n", ["x^2", "y"]),
    ],
)
def test_an_unusual_header_is_not_taken_for_a_title_or_for_data(load, content, names):
    assert load(content).names == names


@pytest.mark.parametrize(
    ("last", "n_rows"),
    [
        ("Total,2020,21", 6),
        ("Total,,999", 6),
        ("Average,2020,3.5", 6),
        (",,21", 6),
        ("Total,2020,9", 7),
        ("Mean Girls,2020,", 7),
        (",,22", 7),
        ("g,,", 7),
    ],
)
def test_a_last_row_is_left_out_only_if_it_sums_up_the_others(load, last, n_rows):
    rows = "".join(f"{name},2020,{value}\n" for value, name in enumerate("abcdef", 1))
    assert load(f"firm,year,sales\n{rows}{last}\n").n_rows == n_rows


def test_a_short_line_is_padded_and_noted(load):
    table = load('a,b,c\n1,"x,y",3\n4,z\n')
    assert typed(table).row(1) == (4, "z", None)
    assert "line 3" in table.notes[0]


def test_a_blank_line_in_a_lone_column_is_a_missing_value(load):
    assert load("a\n1\n\n2\n\n").column("a").to_list() == [1, None, 2]


def test_a_quote_inside_a_bare_cell_is_text(load):
    assert load('a,b\n5" disk,1\nx,2\n').column("a").to_list() == ['5" disk', "x"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_line_numbers_count_titles_blanks_and_breaks_inside_cells(load, end):
    table = load('Title\n\na,b\n"two\nlines",1\n\nx,2\n'.replace("\n", end))
    assert [table.locate(0), table.locate(1)] == ["line 4", "line 7"]


def test_a_workbook_keeps_the_values_of_its_typed_cells(load):
    rows = [[], ["day", "size", "ok"], [date(2024, 2, 1), 1.234, True], ["n/a", "-", False]]
    table = load(workbook(Homes=rows))
    assert typed(table).rows() == [(datetime(2024, 2, 1), 1.234, "true"), (None, None, "false")]
    assert table.locate(1) == "row 4"


def test_decimal_commas_typed_as_text_never_change_a_real_number(load):
    content = workbook(Homes=[["size"], [1.234], ["60,1"]])
    with pytest.raises(InputError, match="--decimal"):
        load(content).column("size")
    assert load(content, decimal=",").column("size").to_list() == [1.234, 60.1]


@pytest.mark.parametrize("form", ["gzip", "workbook"])
def test_a_file_that_unpacks_past_the_limit_is_refused(load, monkeypatch, form):
    monkeypatch.setattr(read, "MAX_UNPACKED", 40)
    with pytest.raises(InputError, match="unpacks to more than"):
        load(FORMS[form])


def test_a_workbook_cannot_understate_its_size(load):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 10_000)
        archive.infolist()[0].file_size = 10
    with pytest.raises(InputError, match="damaged"):
        load(content.getvalue())


def test_a_sheet_with_a_cell_in_its_far_corner_is_refused(load):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "near")
        sheet.write("XFD1048576", "far")
    with pytest.raises(InputError, match="limit"):
        load(content.getvalue())


def test_a_clean_file_loads_no_slow_library(tmp_path):
    (tmp_path / "clean.csv").write_text("a,b\n1,2\n")
    script = (
        "import sys, leastloss.tables.read as read; read.read_table('clean.csv').column('a');"
        "print({'chardet', 'clevercsv', 'narwhals', 'xlsxwriter'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).strip() == b"set()"


def test_any_text_that_a_csv_writer_quotes_comes_back_unchanged(load):
    rng = random.Random(0)
    for _ in range(100):
        rows = [
            tuple("x" + "".join(rng.choices('a ,;"\n\t|é', k=4)) + "y" for _ in range(3))
            for _ in range(4)
        ]
        content = io.StringIO()
        csv.writer(content, delimiter=rng.choice(",;\t")).writerows([("a", "b", "c"), *rows])
        assert load(content.getvalue()).original().rows() == rows


def test_a_mangled_file_gives_a_table_or_a_refusal(load):
    rng = random.Random(0)
    pieces = [*(bytes([byte]) for byte in b'",;\t\n\r .-%(\0\xff7'), b"", b"Total", b"1/2/24"]
    outcomes = set()
    for _ in range(300):
        form = rng.choice(list(FORMS.values()))
        content = bytearray(form.encode() if isinstance(form, str) else form)
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(content))
            content[start : start + rng.randint(0, 6)] = rng.choice(pieces)
        try:
            table = load(bytes(content))
        except InputError:
            outcomes.add("refused")
            continue
        outcomes.add("read")
        assert table.original().height == table.n_rows
        for name in table.names:
            with suppress(InputError):
                kind = rng.choice([None, "number", "text", "date"])
                assert len(table.column(name, kind)) == table.n_rows
    assert outcomes == {"read", "refused"}
