import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tsclust.errors import UserError

from inputs import NAN

HEADER = "# A comment|@problemName Vowels|@timeStamps false|@classLabel true a b|@data|"


def test_channels_unequal_lengths_and_gaps(read):
    text = HEADER + "1,2,3:4,?,6:a||7,8:9,10:b"
    table = read(text, name="v.ts")
    table.holds({"0": [[1, 4], [2, NAN], [3, 6]], "1": [[7, 9], [8, 10], [NAN, NAN]]})
    assert table.source.classes(range(2)).tolist() == [b"a", b"b"]
    read(text, name="v.ts", rows="1:", attributes="0:2").holds({"1": [[7, 9], [8, 10]]})


def test_one_channel_without_classes(read):
    read("@classLabel false|@DATA\r|1,2\r|3,4\r|", name="v.ts").holds({"0": [1, 2], "1": [3, 4]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,2:a|1,x:b|", "row 7: 'x' is not a number"),
        (HEADER + "1,2:a|1,2:3,4:b|", "row 7 has 2 channels"),
        (HEADER + "1,2:a|1,2", "row 7 lacks the colon"),
        (HEADER, "no samples"),
        ("const x = 1;", "row 1 is no @ line"),
        ("@timestamps true|@data|(0,1):a|", "long table"),
    ],
)
def test_broken_files_get_a_message(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text, name="v.ts")


@settings(max_examples=100, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(["", "@data|", HEADER]), st.text('12.,,::?|| @#"e-\r\0é', max_size=20))
def test_any_text_is_read_or_refused_in_words(read, header, body):
    try:
        table = read(header + body, name="v.ts")
    except UserError as error:
        assert "v.ts" in str(error)
    else:
        assert len(table.ids) == len(table.values) > 0


def test_the_users_gap_values_apply(read):
    table = read("@data|1,-9999,3|4,5,lost|", name="a.ts", gap_values=[-9999, "lost"])
    table.holds({"0": [1, NAN, 3], "1": [4, 5, NAN]})
