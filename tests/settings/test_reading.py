import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tsclust.errors import UserError
from tsclust.settings import amount_of, declarations, load_settings

REQUIRED = "input:\n  path: a.h5\ncluster:\n  k: 3\n"


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides):
        path = tmp_path / "job.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings([str(path), *overrides])

    return load


def test_overrides_follow_the_file_and_scalars_read_as_people_mean_them(load):
    loaded = load(
        REQUIRED + "  tolerance: 1e-3\noutput:\n  dir: 007\n",
        "cluster.k=5",
        "input.id=no",
        "input.rows=10:50",
    )
    assert (loaded.cluster.k, loaded.cluster.tolerance) == (5, 0.001)
    assert (loaded.output.dir, loaded.input.id, loaded.input.rows) == ("007", ["no"], "10:50")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(load, encoding):
    assert load(REQUIRED.replace("\n", "\r\n").encode(encoding)) == load(REQUIRED)


def test_stored_settings_read_back(load):
    loaded = load(REQUIRED, "cluster.window=7.5%", "cluster.tolerance=1e-7", "output.dir='1e5'")
    assert load(loaded.as_yaml()) == loaded


@pytest.mark.parametrize(
    ("text", "overrides", "message"),
    [
        (REQUIRED + "  max_itr: 4", [], "cluster.max_itr is not a setting. Did you mean cluster.max_iter"),
        (REQUIRED, ["k=4"], "Did you mean cluster.k"),
        (REQUIRED + "  k: 4", [], "line 5.* k is given twice"),
        (REQUIRED + "cluster.k: 4", [], "cluster.k is given twice"),
        (REQUIRED, ["cluster.k=2", "cluster.k=4"], "twice"),
        ("input:\n  path: a.h5", [], "cluster.k is required"),
        (REQUIRED, ["cluster.k=0"], "cluster.k takes .* not 0"),
        (REQUIRED, ["cluster.k=true"], "cluster.k takes"),
        (REQUIRED, ["cluster.window=0.5"], "cluster.window takes whole time steps, or a percentage"),
        (REQUIRED, ["cluster.window=120%"], "cluster.window takes"),
        (REQUIRED, ["cluster.k"], "section.key=value"),
        ("cluster:\n\tk: 3", [], "line 2"),
        ("id,value\n1,2", [], "Give data as input.path"),
        (b"\x89HDF\r\n\x1a\n\0\0", [], "input.path"),
        ("a: " + "[" * 100_000, [], "nests"),
        ("#" * 1_000_001, [], "over 1 MB"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_mistakes_are_named(load, text, overrides, message):
    with pytest.raises(UserError, match=message):
        load(text, *overrides)


def test_percentages_round_down_exactly():
    assert [amount_of("29%", 100), amount_of("20%", 14), amount_of(7, 100)] == [29, 2, 7]


FRAGMENTS = st.sampled_from(
    [*"[]{},:&*!%#|>-.'\"\n 0179e", "..", "!!int ", "!!set ", "<<: ", "auto", "null", "\0"]
)


@settings(derandomize=True, deadline=None, database=None, max_examples=600)
@given(st.sampled_from(sorted(declarations())), st.lists(FRAGMENTS, max_size=8).map("".join))
def test_any_value_is_taken_or_refused_without_a_traceback(key, value):
    words = {"input.path": "a.h5", "cluster.k": "2", key: value}
    with contextlib.suppress(UserError):
        assert load_settings([f"{key}={value}" for key, value in words.items()]).as_yaml()
