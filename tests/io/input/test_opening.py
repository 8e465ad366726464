import os

import pytest

from tsclust.errors import UserError

from inputs import opened


def test_a_conversion_is_reused_until_the_table_or_the_settings_change(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("id,a,b\np,1,2\n")
    assert "unchanged" not in opened(path).said
    again = opened(path)
    assert "unchanged" in again.said and "layout: wide" in again.said
    opened(path, exclude="a").holds({"p": [2]})
    before = path.stat()
    path.write_text("id,a,b\np,1,3\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    opened(path, exclude="a").holds({"p": [3]})


def test_a_failed_conversion_leaves_nothing_behind(tmp_path):
    (tmp_path / "a.csv").write_text("id,day,v\np,1,2\np,1,3\np,2,3\n")
    with pytest.raises(UserError, match="two readings"):
        opened(tmp_path / "a.csv")
    assert not list((tmp_path / "results").iterdir())
