import csv
import gzip
import io
import json
import sqlite3
from datetime import UTC, datetime
from decimal import Decimal

import duckdb
import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate import GateError, UsageError
from gate.feel.values import Kind, from_python
from gate.records.faults import Fault
from gate.records.sources import FileSettings, FileSource, Wanted
from gate.records.sources.database import QuerySource
from tests.support.postgres import postgres, programs

KINDS = {"level": Kind.NUMBER, "day": Kind.DATE}
WANTED = Wanted(["site", "level", "day"], KINDS, takes_all=False)
CLEAN = [
    {"site": "Nörd, 2", "level": "1234.5", "day": "2026-03-01"},
    {"site": None, "level": "0.25", "day": "2026-03-31"},
]


def read(folder, content, name="data", wanted=WANTED, **settings):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return placed(FileSource(path, FileSettings(**settings)), wanted)


def placed(source, wanted=WANTED):
    return [
        pair
        for each in source.chunks(wanted)
        for pair in zip(each.places, each.values, strict=True)
    ]


def values(found):
    return [json.loads(value) if isinstance(value, bytes) else value for _, value in found]


@pytest.mark.parametrize(
    "content",
    [
        'site,level,day\n"Nörd, 2",1234.5,2026-03-01\n"",0.25,2026-03-31',
        "\ufeffSite ;LEVEL; day\r\nNörd, 2;1.234,5;01.03.2026\r\n;0,25;31.03.2026\r\n\r\n",
        'Export, 2 rows\n\nextra,day,level,site\nx,3/1/2026,"1,234.5","Nörd, '
        '2"\n,,,\ny,3/31/2026,0.25,\n',
        "Report\t\t\nsite\tlevel\tday\nNörd, 2\t1 234,5\t1 Mar 2026\n\t0,25\t31-Mar-26\n",
        "sep=|\nsite|level|day\nNörd, 2|1234.5|2026/3/1|\nsite|level|day\n|0.25|2026-03-31 "
        "00:00|\n",
        'site,level,day\r"Nörd, 2","1234,5",01/03/26\r,"0,25",31/03/26\r',
        "# site, a, b\n'site', 'level', 'day'\n'Nörd, 2', 1234.5, 2026-03-01\n'', 0.25, "
        "2026-03-31\n",
        json.dumps(CLEAN),
        json.dumps(CLEAN, indent=2),
        "\n".join(json.dumps(each, indent=1) for each in CLEAN),
        "\r".join(map(json.dumps, CLEAN)),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, content):
    assert values(read(tmp_path, content)) == CLEAN
    assert values(read(tmp_path, gzip.compress(content.encode()))) == CLEAN
    assert (
        values(
            read(
                tmp_path,
                content.encode("utf-16").replace(b"\xff\xfe\xff\xfe", b"\xff\xfe"),
                encoding="utf-16",
            )
        )
        == CLEAN
    )


@pytest.mark.parametrize(
    ("content", "said", "settling"),
    [
        (
            "site,level,day\na,1,01/02/2026\n",
            'line 2: "01/02/2026" in "day".*--date-order',
            {"date_order": "mdy"},
        ),
        ("site;level;day\na;1.500;\n", "--decimal", {"decimal": ","}),
        ("site,level,day\na,1,26-01-05\n", "--date-order", {"date_order": "ymd"}),
        ("site;level;day\na;1,234;\n", 'line 2: "1,234" in "level".*--decimal', {"decimal": ","}),
        ("site,level,day\nNörd,1,\n".encode("cp1252"), "--encoding", {"encoding": "cp1252"}),
        ('{"site": 1}'.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
    ],
)
def test_what_a_file_leaves_open_is_named_with_the_option_that_settles_it(
    tmp_path, content, said, settling
):
    with pytest.raises(UsageError, match=said):
        read(tmp_path, content)
    assert len(read(tmp_path, content, **settling)) == 1


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("Sensor export,May,\nid,v,w\n1,2,3\n", {"id": "1", "v": "2", "w": "3"}),
        (",v\n0,5\n1,6\n", {"column 1": "0", "v": "5"}),
        ('id,"note\n(free)"\n' + '1,"a\nb"\n' * 40, {"id": "1", "note (free)": "a\nb"}),
        ("id,v\n1,1.250\n" + "2,1.375\n" * 99 + '3,"2,5"\n', {"id": "1", "v": "1.250"}),
        ("id,phone\n1,555 123 456\n", {"id": "1", "phone": "555 123 456"}),
    ],
)
def test_a_table_without_rules_is_taken_as_it_looks(tmp_path, content, first):
    assert values(read(tmp_path, content, wanted=Wanted()))[0] == first


def test_a_stray_spelling_stays_for_the_rules_to_find(tmp_path):
    found = read(tmp_path, "site,level,day\n" + "a,1.5,2026-03-01\n" * 20 + 'a,"2,5",03/04/2025\n')
    assert found[-1][1] == {"site": "a", "level": "2,5", "day": "03/04/2025"}


def test_a_packs_default_gives_way_to_what_the_file_shows(tmp_path):
    for rows, day in (
        ("a,1,03/04/2025\n", "2025-03-04"),
        ("a,1,03/04/2025\na,1,25/04/2025\n", "2025-04-03"),
    ):
        (tmp_path / "a.csv").write_text(f"site,level,day\n{rows}")
        source = FileSource(tmp_path / "a.csv", FileSettings(), FileSettings(date_order="mdy"))
        assert placed(source)[0][1]["day"] == day


def test_a_late_row_can_settle_the_order_of_a_date(tmp_path):
    found = read(tmp_path, "site,level,day\n" + "a,1,01/02/2026\n" * 20_000 + "a,1,01/13/2026\n")
    assert found[0][1]["day"] == "2026-01-02"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("site,levle,day\na,1,\n", 'no column "level"; did you mean "levle"'),
        ("site,level,Level ,day\na,1,2,\n".replace(",level", ",LEVEL"), "two columns"),
        (b"PK\3\4", "save the sheet as CSV"),
        (gzip.compress(b"site,level,day\n" * 99)[:-9], "cut short"),
        ('[{"a": 1},\n{"a": }]', "line 2: not valid JSON"),
        ('[\n{"a": 1},\n', "does not close"),
        (b"PAR1 and no more", "not a whole Parquet file"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, content, said):
    with pytest.raises(UsageError, match=said):
        read(tmp_path, content)


def test_one_broken_line_is_one_fault_at_its_line(tmp_path):
    lines = [
        'a,1,\n"two\nlines",2,\n',
        '"open,3,\n',
        "b,4,\n",
        "cut\n",
        "c,5,,,extra\n",
        '"d",6,\n',
    ]
    found = read(tmp_path, "site,level,day\n" + "".join(lines))
    outline = [
        (line, value if value is Fault.BROKEN_ROW else value["level"]) for line, value in found
    ]
    broken = Fault.BROKEN_ROW
    assert outline == [
        (2, "1"),
        (3, "2"),
        (5, broken),
        (6, "4"),
        (7, broken),
        (8, broken),
        (9, "6"),
    ]


CELLS = st.text("a1,;\"\n 'é", max_size=4)


@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=8),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_whatever_csv_writes_reads_back(tmp_path_factory, rows, quoting, ending):
    csv.writer(text := io.StringIO(), quoting=quoting, lineterminator=ending).writerows(
        [("id", "a", "b"), *((f"r{n}", *row) for n, row in enumerate(rows))]
    )
    found = read(
        tmp_path_factory.getbasetemp(), text.getvalue(), "t.csv", Wanted(["id", "a", "b"], {})
    )
    assert [(each["a"] or "", each["b"] or "") for each in values(found)] == rows


@pytest.mark.parametrize("style", ["csv", "jsonl", "json"])
def test_shares_of_a_file_make_up_the_whole(tmp_path, style):
    rows = [
        {"site": "x\ny" if n % 9000 == 0 else "a,b", "level": f"{n},5", "day": ""}
        for n in range(30_000)
    ]
    if style == "csv":
        csv.writer(text := io.StringIO()).writerows([rows[0], *map(dict.values, rows)])
    content = {"jsonl": "\n".join(map(json.dumps, rows)), "json": json.dumps(rows, indent=0)}.get(
        style
    ) or text.getvalue()
    shares = [
        read(tmp_path, content, wanted=Wanted(WANTED.fields, KINDS, share=(n, 2))) for n in (0, 1)
    ]
    assert all(shares) and sorted(shares[0] + shares[1], key=lambda each: each[0]) == read(
        tmp_path, content
    )


def test_dotted_columns_make_the_object_that_the_rules_read(tmp_path):
    found = read(tmp_path, "Place.site,Place.at.x\na,1\n", wanted=Wanted(["place"], {}))
    assert values(found) == [{"place": {"site": "a", "at": {"x": "1"}}}]


def test_lines_of_arrays_are_records_only_to_a_pack_that_reads_arrays(tmp_path):
    for content in ('[{"v": 1}]\n', '[\n {"v": 1}\n]', '[[{"v": 1}]]'):
        assert values(read(tmp_path, content, wanted=Wanted(arrays_are_records=True))) == [
            [{"v": 1}]
        ]


def test_a_float_in_parquet_has_its_own_digits_whatever_its_neighbours_are_called(tmp_path):
    duckdb.execute(
        f"COPY (SELECT {{'DOUBLE': 1, 'v': 21.3::FLOAT}} AS a) TO '{tmp_path}/a.parquet'"
    )
    (chunk,) = FileSource(tmp_path / "a.parquet", FileSettings()).chunks(Wanted())
    assert chunk.values == [{"a": {"DOUBLE": 1, "v": Decimal("21.3")}}]


def test_parquet_keeps_its_types(tmp_path):
    row = (
        "21.3::FLOAT AS \"LEVEL\", 1.10::DECIMAL(30, 2) AS site, {'at': [TIMESTAMPTZ '2026-03-01 "
        "09:00+01']} AS day"
    )
    duckdb.execute(f"COPY (SELECT {row}, 1 AS other) TO '{tmp_path}/a.parquet'")
    content = (tmp_path / "a.parquet").read_bytes()
    expected = {
        "level": Decimal("21.3"),
        "site": Decimal("1.10"),
        "day": {"at": [datetime(2026, 3, 1, 8, tzinfo=UTC)]},
    }
    assert from_python(values(read(tmp_path, content, "[x]*.parquet"))) == [expected]
    assert from_python(values(read(tmp_path, gzip.compress(content), "a.parquet.gz"))) == [expected]


def test_sqlite_is_read_and_never_written(tmp_path):
    with sqlite3.connect(tmp_path / "a.db") as database:
        database.execute("create table t as select 'a%' as Site, 1.5 as level, null as day")
    url = f"sqlite:///{tmp_path}/a.db"
    query = "select * from t where site like 'a%' and ':x' = ':x'"
    assert values(placed(QuerySource(url, query))) == [{"site": "a%", "level": 1.5, "day": None}]
    with pytest.raises(GateError, match="readonly"):
        placed(QuerySource(url, "drop table t"))
    with pytest.raises(UsageError, match="no such file"):
        QuerySource(f"{url}x", "select 1")


@pytest.mark.skipif(not programs(), reason="needs PostgreSQL's server")
def test_postgresql_is_read_and_never_written():
    with postgres() as url:
        with psycopg.connect(url) as connection:
            connection.execute(
                "create table t as select 'a%' as site, n / 10.0 as level, '{\"a\": "
                "1}'::jsonb as day from generate_series(1, 5000) n"
            )
        found = placed(QuerySource(url, "select * from t where site like 'a%' order by level"))
        assert found[-1] == (5000, {"site": "a%", "level": Decimal(500), "day": {"a": 1}})
        with pytest.raises(GateError) as refusal:
            placed(QuerySource(url, "delete from t returning *"))
        assert "hunter2" not in str(refusal.value)
        assert len(placed(QuerySource(url, "select * from t"))) == 5000
