import gzip

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tsclust.errors import UserError
from tsclust.io.input.tables import decoding

from advice import follow_advice, section
from inputs import NAN, opened

CLEAN = {"007": [1204.5, -2], "NA": [3, NAN], "1234567890": [0.25, 6]}


@pytest.mark.parametrize(
    "text",
    [
        "id,a,b|007,1204.5,-2|NA,3,|1234567890,0.25,6|",
        "id,a,b\r|007,1204.5,-2\r|NA,3,NA\r|1234567890,.25,6",
        "id,a,b\r007,1204.5,-2\rNA,3,n/a\r1234567890,2.5e-1,6\r",
        "\ufeffid\ta\tb|007\t1204.5\t-2|NA\t3\tNaN|1234567890\t0.25\t6|",
        "id;a;b|007;1204,5;-2|NA;3;|1234567890;0,25;6|",
        "id;a;b|007;1204,5;2-|NA;3;|1234567890;0,25;6|",
        "sep=;|id;a;b|007;1.204,5;-2|NA;3;|1234567890;0,25;6|",
        "id;a;b|007;1\u00a0204,5;\u22122|NA;\uff13;|1234567890;0,25;6|",
        'id, a, b|"007", "1,204.5", -2|NA , 3 ,|1234567890, 0.25, 6|',
        "id    a  b|  007 1204.5 -2|NA 3 NA|1234567890   0.25 6|",
        "Survey of 2024||id,a,b|007,1204.5,-2||   |NA,3|,,|1234567890,0.25,6|,,|Total,1207.75,4|Source: us|",
        "Exported,today,by us|Filter,none,at all||id,a,b|007,1204.5,-2|NA,3,|1234567890,0.25,6|",
        "250,52,|id,a,b,|007,1204.5,-2,|NA,3,,|1234567890,0.25,6,,,|",
        ",Group,Group|id,a,b|,mg,mg|007,1204.5,-2|NA,3,|1234567890,0.25,6|",
        'id,a,b,note|007,1204.5,-2,5" pipe|NA,3,,"two|lines"|1234567890,0.25,6,|',
        "id,a,b|007,1204.5,-2|# moved, see below|NA,3,|1234567890,0.25,6|# end",
        ",id,a,b|0,007,1204.5,-2|1,NA,3,|2,1234567890,0.25,6|",
    ],
)
def test_a_table_reads_the_same_however_it_is_saved(read, text):
    table = read(text)
    table.holds(CLEAN)
    assert table.source.attribute_names == ["a", "b"]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8-sig", ["Zoë", "张三", "Иван"]),
        ("utf-16", ["Zoë", "张三", "Иван"]),
        ("utf-8", ["a\u2212", "b", "c"]),
        ("cp1252", ["Côte Sainte-Hélène", "Müller", "Peña"]),
        ("gbk", ["张三", "李四", "王小明"]),
        ("cp1252", ["José", "Smith", "Jones"]),
        ("cp1252", ["Zoë", "O\u2019Brien", "Jones"]),
        ("mac-roman", ["Müller", "Schröder", "Düsseldorf"]),
        ("cp1251", ["Иванов", "Смирнова", "Москва"]),
        ("cp866", ["Иванов", "Смирнова", "Москва"]),
        ("cp850", ["Müller", "Schröder", "Köln"]),
        ("cp874", ["กรุงเทพ", "เชียงใหม่", "สมชาย"]),
        ("cp1254", ["Şanl\u0131urfa", "Muğla", "Eskişehir"]),
        ("cp932", ["佐藤", "田中さくら", "センサー"]),
        ("big5", ["陳怡君", "林志明", "台北"]),
        ("euc-kr", ["김민준", "이서연", "서울"]),
        ("cp1250", ["Łódź", "Łódź 2", "Lublin"]),
        ("cp1250", ["Plzeň", "České Budějovice", "Brno"]),
        ("cp1250", ["Győr", "Pécs", "Székesfehérvár"]),
        ("cp1257", ["Šiauliai", "Klaipėda", "Panevėžys"]),
        ("cp1252", ["Århus", "Tromsø", "Hélène"]),
        ("cp1252", ["Nürnberg", "Zürich", "Lübeck"]),
        ("utf-16", ["上海不", "三上", "\u0a05"]),
    ],
)
def test_encodings_are_found(read, encoding, names):
    text = "name,x,y|" + "".join(f"{name},1.5,{row}|" for row, name in enumerate(names))
    assert read(text, saved_as=encoding).ids == names


def test_a_given_encoding_is_used_or_refused(read):
    assert read("name,x,y|Иван,1,2|", saved_as="cp1251", encoding="cp1251").ids == ["Иван"]
    with pytest.raises(UserError, match=r"input\.encoding"):
        read("name,x,y|Иван,1,2|", saved_as="cp1251", encoding="utf-8")


def test_blocks_end_between_rows_and_keep_count(read, monkeypatch):
    monkeypatch.setattr(decoding, "FIRST_BLOCK", 100)
    monkeypatch.setattr(decoding, "BLOCK", 70)
    rows = [f'"x^{row}",{row}.5,1,"a,|b"|' for row in range(60)] + ["Hélène Müller,1,2,|"]
    table = read("id,a,b,note|" + "".join(rows), saved_as="cp1252")
    table.holds({f"x^{row}": [row + 0.5, 1] for row in range(60)} | {"Hélène Müller": [1, 2]})
    with pytest.raises(UserError, match="row 64, column b: 'high' is not a number"):
        read("id,a,b,note|" + "".join(rows) + "|z,1,high,|")


def test_numbers_keep_every_bit(tmp_path):
    values = np.random.default_rng(0).normal(size=(500, 7)) * 10.0 ** np.arange(-150, 200, 50)
    with gzip.open(tmp_path / "a.csv.gz", "wb") as file:
        file.write(pl.DataFrame(values, list("abcefgi")).write_csv().encode())
    np.testing.assert_array_equal(opened(tmp_path / "a.csv.gz").values, values)


def test_text_among_numbers_is_named_or_becomes_a_gap(read):
    text = "id,a,b|p,1,2|q,<0.5,3|r,4,5|"
    with pytest.raises(UserError, match=r"row 3, column a: '<0.5' is not a number.*input\.text_cells=gap"):
        read(text)
    table = read(text, text_cells="gap")
    table.holds({"p": [1, 2], "q": [NAN, 3], "r": [4, 5]})
    assert "1 text cells" in table.said


@pytest.mark.parametrize(("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)])
def test_a_number_that_reads_two_ways_needs_a_witness_or_a_setting(read, cell, point, comma):
    text = f"id;a;b|p;{cell};7|q;3;"
    with pytest.raises(UserError, match=r"row 2, column a.*input\.decimal"):
        read(text + "2|", text_cells="gap")
    assert read(text + "2|", decimal="point").values[0, 0] == read(text + "2.5|").values[0, 0] == point
    assert read(text + "2|", decimal="comma").values[0, 0] == read(text + "2,5|").values[0, 0] == comma


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("||", "is empty"),
        ("id,a,b|", "no rows of data"),
        ("id,a,a|p,1,2|", "both named a"),
        ('id,a,b|p,1,2|q,1,2|"r,1,2|s,1,2|', "row 4 has a quote"),
        ("id,a,b|" + "p,1,2|" * 300 + "q,1,234.5,2|", "row 302 has more than the table's 3 cells"),
        ("id,a,b|p,5 kg,2|q,6 kg,3|", r"column a: '5 kg' is not a number"),
        ("id,a,b|" + "x" * 300 + ",1,2|", "over 256 bytes"),
        ("id,a,b|p,1,2|,3,4|", "row 3, column id: the cell is empty"),
        ("\0\1\2\0\0\0\0\0", "is not a table"),
    ],
)
def test_broken_tables_get_a_message(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_a_few_of_many_columns(read):
    text = "id,a,b,c,e,f,g,i|" + "".join(f"p{row},0,0,0,0,{row},NA,0|" for row in range(300))
    table = read(text + "Total,0,0,0,0,44850,,0|", attributes=["g", "f"])
    table.holds({f"p{row}": [NAN, row] for row in range(300)})


def test_a_long_row_is_refused_though_its_columns_are_not_read(read, monkeypatch):
    monkeypatch.setattr(decoding, "FIRST_BLOCK", 500)
    text = "id,a,b,c,e,f,g,i|" + "".join(f"p{row},0,0,0,0,{row},1,0|" for row in range(300))
    with pytest.raises(UserError, match="row 302 has more than the table's 8 cells"):
        read(text + "q,1,234,0,0,0,9,1,0|", attributes="g")


def test_headers_of_numbers(read):
    read("country,2019,2020,2021|A,5,3,4|B,1,9,2|").holds({"A": [5, 3, 4], "B": [1, 9, 2]})
    read("patient,0,7,14|1,5,3,4|2,1,9,2|").holds({"1": [5, 3, 4], "2": [1, 9, 2]})
    text = "0,1,2|5.5,3,4|1.5,9,2|"
    with pytest.raises(UserError, match=r"input\.header=1 or input\.header=none"):
        read(text)
    assert read(text, header=1).source.sample_count == 2
    assert read(text, header="none").source.sample_count == 3


def test_rows_of_unequal_length_without_a_header(read):
    table = read("0.5,1|1.5,0,2,1|3.5,1,0|4.5,1,0,7|")
    table.holds({"0": [0.5, 1, NAN, NAN], "1": [1.5, 0, 2, 1], "2": [3.5, 1, 0, NAN], "3": [4.5, 1, 0, 7]})
    assert table.source.attribute_names is None


CELLS = [
    "",
    "id",
    "day",
    "a",
    "wk1",
    "wk2",
    "1",
    "2",
    "3.5",
    "1,5",
    "NA",
    '"',
    "2024-01-02",
    "1/2/2024",
    "9:30",
    "inf",
]


@settings(max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=4), max_size=6), st.sampled_from(",;\t"))
def test_any_table_is_read_or_refused_in_words(read, rows, separator):
    try:
        table = read("|".join(separator.join(row) for row in rows))
    except UserError as error:
        assert "table.csv" in str(error)
    else:
        assert len(table.ids) == len(table.values) > 0


def test_currency_signs_in_a_western_code_page(read):
    read("id,a,b|p,£5.20,£1|q,£6.13,£2|", saved_as="cp1252").holds({"p": [5.2, 1], "q": [6.13, 2]})
    read("id;a;b|p;5,20 €;1 €|q;6,13 €;2 €|", saved_as="cp1252").holds({"p": [5.2, 1], "q": [6.13, 2]})


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_units_and_dashes_do_not_mislead_the_choice_of_encoding(read, encoding):
    table = read("id,Temp (°C),µg/m³|p,1,\u2013|q,3,4|", saved_as=encoding)
    table.holds({"p": [1, NAN], "q": [3, 4]})
    assert table.source.attribute_names == ["Temp (°C)", "µg/m³"]


def test_a_close_choice_of_encoding_is_asked(read, monkeypatch):
    ranking = [{"encoding": "cp1250", "confidence": 0.02}, {"encoding": "cp1257", "confidence": 0.019}]
    monkeypatch.setattr("chardet.detect_all", lambda *_, **__: ranking)
    tables = follow_advice(
        lambda keys: read("name,x,y|Wrocław,1,2|", saved_as="cp1250", **section(keys, "input")),
        match="Wrocław",
    )
    assert [table.ids for table in tables] == [["Wrocław"], ["Wroc³aw"]]


@pytest.mark.parametrize(
    ("text", "keys", "outcomes"),
    [
        ("id,a,b|p,1,2|q,lost,3|r,4,5|", {}, [[1, NAN, 4], [2, 3, 5], [1, NAN, 4]]),
        ("id;a;b|p;1,234;2|q;1;3|", {}, [[1234, 1], [1.234, 1]]),
        ("id,a,b|Иван,1,2|Смирнова,3,4|", {"input.encoding": "utf-8"}, [[1, 3]]),
    ],
)
def test_the_advice_on_cells_works(read, text, keys, outcomes):
    tables = follow_advice(lambda keys: read(text, saved_as="cp1251", **section(keys, "input")), keys)
    np.testing.assert_array_equal([table.values[:, 0] for table in tables], outcomes)


def test_a_column_in_two_currencies_is_refused(read):
    with pytest.raises(UserError, match=r"row 3, column a: '€6' has another unit than '\$5'"):
        read("id,a,b|p,$5,2|q,€6,3|")


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
@pytest.mark.parametrize("remark", [["Provisional"], ["revised", "in", "2020"]])
@pytest.mark.parametrize("count", [3, 300])
def test_a_remark_after_the_last_column_is_left_out(read, separator, remark, count):
    rows = [
        ["id", "a", "b"],
        *([f"p{row}", f"{row}.5", "2"] for row in range(count)),
        ["q", "3", "4", *remark],
    ]
    table = read("|".join(map(separator.join, rows)), attributes=["a", "b"])
    table.holds({f"p{row}": [row + 0.5, 2] for row in range(count)} | {"q": [3, 4]})


def test_a_word_that_was_pushed_out_is_no_remark(read):
    with pytest.raises(UserError, match="row 302 has more than"):
        read("id,a,unit|" + "p,1,kg|" * 300 + "q,1,234,kg|")


def test_aligned_columns_keep_their_blanks(read):
    text = (
        "Some station|Location 5000E 1700N, Lat 51.4 Lon -0.4, 25m amsl|"
        "   yyyy  mm   tmax    tmin|"
        "              degC    degC|"
        "   2019   1    8.9*    3.3|"
        "   2019   2            2.2|"
        "   2019   3    9.9     ---|"
        "   2019   4   12.5     2.5  Provisional|"
        "Site closed|"
    )
    table = read(text, layout="columns", time=["yyyy", "mm"])
    table.holds({"tmax": [8.9, NAN, 9.9, 12.5], "tmin": [3.3, 2.2, NAN, 2.5]})


@pytest.mark.parametrize("note", ["x", '"two|lines"'])
def test_a_row_of_empty_cells_is_counted_but_a_blank_line_is_not(read, note):
    read(f"a,b,note|1.5,2,{note}||,,|3.5,4,{note}|", id=[]).holds({"0": [1.5, 2], "2": [3.5, 4]})


def test_a_few_rows_of_very_many_columns(read):
    values = np.random.default_rng(0).normal(size=(3, 4200)).round(2)
    lines = [["id", *(f"g{column}" for column in range(4200))]]
    lines += [[f'"s, {row}"', *map(str, own)] for row, own in enumerate(values)]
    lines[2][7] = ""
    values[1, 6] = NAN
    read("|".join(map(",".join, lines))).holds({f"s, {row}": own for row, own in enumerate(values)})
