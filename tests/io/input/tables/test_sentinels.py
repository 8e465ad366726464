import numpy as np
import polars as pl
import pytest

from tsclust.io.input.tables import decoding

from advice import follow_advice, section
from inputs import NAN, opened


@pytest.mark.parametrize("sentinel", [-9999, -999, -99.9, -32768, 9999, 999.9])
@pytest.mark.parametrize(
    "text",
    [
        "date,p,q|2024-01-01,1.5,-3|2024-01-02,{},4|2024-01-03,2,5|",
        "id,wk1,wk2,wk3|p,1.5,{},2|q,-3,4,5|",
        "id,day,v|p,1,1.5|p,2,{}|p,3,2|q,1,-3|q,2,4|q,3,5|",
    ],
)
def test_a_sentinel_is_asked_about(read, text, sentinel):
    gap, kept = follow_advice(
        lambda keys: read(text.format(sentinel), **section(keys, "input")), match="row [23]"
    )
    gap.holds({"p": [1.5, NAN, 2], "q": [-3, 4, 5]})
    kept.holds({"p": [1.5, sentinel, 2], "q": [-3, 4, 5]})


def test_one_question_names_the_sentinels_of_all_blocks_and_columns(read, monkeypatch):
    monkeypatch.setattr(decoding, "FIRST_BLOCK", 200)
    monkeypatch.setattr(decoding, "BLOCK", 200)
    rows = "".join(f"p{row},{20 + row},{900 * row}|" for row in range(60))
    text = f"id,age,income|a,999,5|{rows}z,30,-9999|"
    table, _ = follow_advice(lambda keys: read(text, **section(keys, "input")), match=r"=\[-9999,999\]")
    assert np.argwhere(np.isnan(table.values)).tolist() == [[0, 0], [61, 1]]


@pytest.mark.parametrize(
    "values",
    [[999, 499, 20], [9999, 12000, 3], [-99, -71, -60], [-999, -1200, 5], [999, 999, 999], [1, 2, 70000]],
)
def test_honest_numbers_raise_no_question(read, values):
    read("id,day,v|" + "".join(f"p,{day},{value}|" for day, value in enumerate(values))).holds({"p": values})


def test_gap_values_may_be_words_and_leave_ids_alone(read):
    text = "id;a;b|-1;1,5;Lost|lost;-1,0;3|r; lost ;4|"
    read(text, gap_values=["-1", "LOST"]).holds({"-1": [1.5, NAN], "lost": [NAN, 3], "r": [NAN, 4]})


def test_a_gap_word_does_not_silence_the_question(read):
    text = "id,wk1,wk2,wk3|p,1.5,-9999,2|q,lost,4,5|"
    gap, kept = follow_advice(
        lambda keys: read(text, **{"gap_values": ["lost"]} | section(keys, "input")), match="-9999"
    )
    gap.holds({"p": [1.5, NAN, 2], "q": [NAN, 4, 5]})
    kept.holds({"p": [1.5, -9999, 2], "q": [NAN, 4, 5]})


def test_a_sentinel_in_float32(tmp_path):
    values = pl.Series([1, -999.9, 3], dtype=pl.Float32)
    pl.DataFrame({"id": "p", "day": [1, 2, 3], "v": values}).write_parquet(tmp_path / "a.parquet")
    table, _ = follow_advice(lambda keys: opened(tmp_path / "a.parquet", **section(keys, "input")))
    table.holds({"p": [1, NAN, 3]})
    assert table.values.dtype == np.float32
