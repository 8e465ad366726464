import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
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


def test_a_choice_may_be_typed_in_any_letter_case(load):
    loaded = load(REQUIRED + "  metric: DTW\n", "preprocess.scale=ZScore", "input.id=Mean")
    assert (loaded.cluster.metric, loaded.preprocess.scale, loaded.input.id) == ("dtw", "zscore", ["Mean"])


@pytest.mark.parametrize(
    "path", ["*.csv", "run #2", "q: r.csv", "[ab].csv", "2024.10", "1e5", "true", "a.yaml"]
)
def test_a_path_on_the_command_line_stays_as_it_was_typed(path):
    for typed in (path, f"'{path}'"):
        loaded = load_settings([f"input.path={typed}", "cluster.k = 2", f"output.dir={typed}"])
        assert (loaded.input.path, loaded.output.dir, loaded.cluster.k) == (path, path, 2)


def test_a_name_that_looks_like_a_number_stays_as_it_was_written(load):
    loaded = load(REQUIRED + "output:\n  dir: 2024.10\n", "input.exclude=[2024.10, 3]", "input.step=.50")
    assert (loaded.output.dir, loaded.input.exclude, loaded.input.step) == ("2024.10", ["2024.10", 3], "0.5")


def test_a_query_keeps_its_lines_and_null_unsets_it(load):
    query = "SELECT * -- all: #1\nFROM customers"
    assert load(REQUIRED, f"input.query={query}").input.query == query
    assert load(REQUIRED + "input.query: x", "input.query=null").input.query is None


def test_an_open_range_needs_no_quotes(load):
    loaded = load(REQUIRED, "input.rows=1000:", "input.attributes=:", "input.exclude=:2").input
    assert (loaded.rows, loaded.attributes, loaded.exclude) == ("1000:", [":"], [":2"])


def test_an_alias_repeats_a_value(load):
    assert load(REQUIRED + "input.id: &names [a, b]\ninput.exclude: *names").input.exclude == ["a", "b"]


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
        (REQUIRED, ["cluster.k", "=", "5"], "section.key=value with no spaces"),
        (REQUIRED, ["cluster.k=[2,", "4]"], "with no spaces, or quote"),
        (REQUIRED, ["cluster.k=[2"], "such as .2,4,8.*Close each bracket"),
        (REQUIRED, ["other.yaml"], "Give one settings file, before"),
        (REQUIRED, ["cluster.n_init=3"], "Did you mean cluster.restarts"),
        (REQUIRED, ["output.path=x"], "Did you mean output.dir"),
        (REQUIRED, ["preprocess.attribute_weights={a:2}"], "space after each colon"),
        ("cluster:\n\tk: 3", [], "line 2.*Indent with spaces"),
        ("cluster:\n  k:3", [], "space after the colon"),
        ("cluster:\nk: 3", [], "Did you mean cluster.k. Indent"),
        ("input:\n  cluster:\n    k: 3", [], "`cluster:` is a section"),
        ("input:\n  path: *.csv", [], "line 2.*in single quotes"),
        (REQUIRED + "---\n" + REQUIRED, [], "line 5.*second `---`"),
        ("# café".encode("cp1252"), [], "Save it as UTF-8"),
        ("cluster:\n  k: &a [*a]", [], "aliases"),
        ("a: " + "[" * 100_000, [], "nests"),
        ("#" * 1_000_001, [], "over 1 MB"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_mistakes_are_named(load, text, overrides, message):
    with pytest.raises(UserError, match=message):
        load(text, *overrides)


@pytest.mark.parametrize(
    "content", [b"id,value\n1,2", b"a: 1, b: 2", b"\x89HDF\r\n\x1a\n\0\0", b"1," * 600_000], ids=len
)
def test_data_in_place_of_settings_is_pointed_out(tmp_path, content):
    (path := tmp_path / "data").write_bytes(content)
    with pytest.raises(UserError, match=f"Give data as input.path={path}"):
        load_settings([str(path)])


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


LINES = st.sampled_from(["\ninput:", "\ncluster:", "\n  k: ", "\n  id: ", "\n? ", "\n- ", "\t", "\n---\n"])
TAGS = st.sampled_from(["&a ", "*a ", "!!float ", "!!merge ", "!!binary ", "!!timestamp ", "!!omap ", "é"])


@settings(
    derandomize=True, deadline=None, database=None, max_examples=400, suppress_health_check=list(HealthCheck)
)
@given(st.sampled_from(["", REQUIRED]), st.lists(FRAGMENTS | LINES | TAGS, max_size=12).map("".join))
def test_any_file_is_taken_or_refused_without_a_traceback(load, start, text):
    with contextlib.suppress(UserError):
        loaded = load(start + text)
        assert load(loaded.as_yaml()) == loaded


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(*[st.integers(0, 2300) | st.sampled_from([1, 200, 201, 2000, 2001, 10**30])] * 2)
def test_a_range_of_k_is_taken_just_if_it_is_within_the_limits(first, last):
    words = ["input.path=a.h5", f"cluster.k={first}..{last}"]
    if 1 <= first <= last <= 2000 and last - first < 200:
        assert load_settings(words).cluster.ks == list(range(first, last + 1))
    else:
        with pytest.raises(UserError, match="k takes"):
            load_settings(words)
