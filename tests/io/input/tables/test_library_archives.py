"""ARFF and Monash files, which libraries parse."""

import sys

import numpy as np
import pytest

from tsclust.errors import UserError

from inputs import NAN, opened

TSF_HEAD = """# Made up.
@relation load
@attribute series_name string
@attribute start_timestamp date
@frequency daily
@missing true
@equallength false
@data
"""


def written(path, text):
    path.write_text(text)
    return path


def test_an_arff_table_has_its_numbers_and_its_classes(tmp_path):
    head = "% Made up.\n@relation r\n@attribute age numeric\n@attribute sex {f,m}\n@attribute pay real\n"
    path = written(
        tmp_path / "a.arff", head + "@attribute kind {x,y}\n@data\n30,f,?,y\n41,m,2.5,x\n-9,m,1,x\n"
    )
    table = opened(path, gap_values=[-9])
    table.holds({"0": [30, NAN], "1": [41, 2.5], "2": [NAN, 1]})
    assert table.source.attribute_names == ["age", "pay"] and not table.source.is_time_axis
    assert table.source.classes(range(2)).tolist() == [b"y", b"x"] and "left out: sex" in table.said
    opened(path, rows="1:2", attributes="pay").holds({"1": [2.5]})


def test_a_relational_attribute_holds_channels(tmp_path):
    steps = "".join(f"@attribute att{step} numeric\n" for step in range(3))
    head = f"@relation r\n@attribute bag relational\n{steps}@end bag\n@attribute target {{1,2}}\n@data\n"
    table = opened(written(tmp_path / "a.arff", head + "'1,2,3\\n4,5,6',1\n'7,?,9\\n0,0,1',2\n"))
    table.holds({"0": [[1, 4], [2, 5], [3, 6]], "1": [[7, 0], [NAN, 0], [9, 1]]})
    assert table.source.is_time_axis


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1,2\n",
        "@relation r\n@attribute a string\n@data\nx\n",
        "@relation r\n@attribute a numeric\n@data\n",
    ],
)
def test_an_arff_file_without_readable_numbers_is_refused(tmp_path, text):
    with pytest.raises(UserError, match=r"cannot read|no numbers"):
        opened(written(tmp_path / "a.arff", text))


def test_monash_series_are_placed_by_date_where_periods_need_it(tmp_path):
    pytest.importorskip("sktime")
    path = written(
        tmp_path / "a.tsf", TSF_HEAD + "T1:2024-01-01 00-00-00:1,?,3\nT2:2024-01-06 00-00-00:4,5\n"
    )
    opened(path).holds({"T1": [1, NAN, 3], "T2": [4, 5, NAN]})
    weeks = opened(path, period="1w")
    assert weeks.ids == ["T1 / 2024-01-01", "T2 / 2024-01-01"]
    np.testing.assert_array_equal(weeks.values[1], [*[NAN] * 5, 4, 5])
    with pytest.raises(UserError, match="sktime cannot read"):
        opened(written(path, TSF_HEAD + "T1:1,2\n"))


def test_a_monash_file_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sktime.datasets", None)
    with pytest.raises(UserError, match=r"tsclust\[tsf\]"):
        opened(written(tmp_path / "a.tsf", TSF_HEAD))
