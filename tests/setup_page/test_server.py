"""The set-up page's server: who may use it, and that what it accepts runs."""

import random
import shlex
from pathlib import Path

import numpy as np
import pytest

import tsclust
from tsclust.settings import load_settings
from tsclust.setup_page.exporting import portable_path
from tsclust.setup_page.server import Session, application

VALUES = (np.random.default_rng(0).normal(size=(24, 4)) * [1, 2, 3, 4] + 20).round(3)
ROWS = [",".join([f"p{row}", *map(str, values)]) for row, values in enumerate(VALUES)]


@pytest.fixture
def serve(command, tmp_path):
    """Starts a session. Returns a function that carries out an action, and gives the view after it."""
    Path("named.csv").write_text("\n".join(["id,income,null,a b,2x", *ROWS]))
    Path("bare.csv").write_text("\n".join(ROWS))
    Path("gappy.csv").write_text("\n".join(["id,day1,day2,day3,day4", *ROWS, "q,1,,3,4", "r,1,2,3,"]))
    np.save("array.npy", VALUES)
    Path("private").mkdir()

    def start(*words):
        session = Session(list(words), tmp_path / "private")
        client = application(session).test_client()

        def act(name, **fields):
            return client.post(f"/do/{name}?token={session.token}", json=fields).json

        act.client, act.token = client, session.token
        return act

    return start


@pytest.mark.parametrize("path", ["/", "/progress", "/report", "/do/view", "/stop", "/absent"])
def test_every_request_needs_the_token_and_the_pages_own_address(serve, path):
    act = serve()
    send = act.client.post if path in ("/do/view", "/stop") else act.client.get
    assert send(f"{path}?token={act.token}", json={}).status_code != 403
    for query, headers in [
        ("", {}),
        ("?token=é", {}),
        (f"?token={act.token}", {"Host": "example.org"}),
        (f"?token={act.token}", {"Host": "localhost.example.org"}),
        (f"?token={act.token}", {"Origin": "http://localhost:9"}),
        (f"?token={act.token}", {"Origin": "null"}),
    ]:
        assert send(path + query, json={}, headers=headers).status_code == 403


@pytest.mark.parametrize("path", ["named.csv", "bare.csv", "array.npy"])
def test_a_tick_and_a_weight_stay_with_their_attribute(serve, path):
    act = serve(f"input.path={path}", "cluster.k=2")
    act("view")
    act("weigh", attribute=2, text="4")
    act("weigh", attribute=1, text="9")
    assert act("untick", attribute=1)["weights"] == ["1", "4", "1"]
    assert act("save", path="job.yaml")["refusal"] is None
    settings = load_settings(["job.yaml"])
    np.testing.assert_array_equal(tsclust.read(path, exclude=settings.input.exclude), VALUES[:, [0, 2, 3]])
    assert act("tick", index=0)["weights"] == ["1", "1", "4", "1"]


def test_saving_replaces_only_the_pages_own_files(serve):
    Path("mine.yaml").write_text("cluster: {k: 4}")
    act = serve("input.path=named.csv")
    assert "exists" in act("save", path="mine.yaml")["refusal"]
    assert ".yaml" in act("save", path="named.csv")["refusal"]
    assert Path("mine.yaml").read_text() == "cluster: {k: 4}"


CHOICES = {
    "cluster.k": ["1", "3", "2..4", "25", "0", "two"],
    "cluster.metric": ["euclidean", "dtw", "shape", "cosine"],
    "cluster.centroid": ["", "mean"],
    "cluster.min_size": ["", "5", "13", "60%"],
    "cluster.max_size": ["", "4", "50%"],
    "cluster.shares": ["", "equal", "[1,2,3]"],
    "cluster.init": ["", "random", "absent.npy"],
    "preprocess.missing": ["", "mean", "drop", "interpolate"],
    "preprocess.scale": ["", "zscore", "standard"],
    "preprocess.length": ["", "6"],
    "parallel.attribute_split": ["", "2"],
    "output.dir": ["out", "named.csv/out"],
}


@pytest.mark.parametrize("seed", range(12))
def test_what_the_page_accepts_runs_and_what_it_refuses_does_not(serve, command, seed):
    draw = random.Random(seed)
    path = draw.choice(["named.csv", "bare.csv", "gappy.csv", "array.npy"])
    act = serve(f"input.path={path}", "cluster.restarts=1", "cluster.max_iter=2")
    act("view")
    act("weigh", attribute=draw.randrange(4), text=draw.choice(["1", "0", "2.5", "-1"]))
    view = act("untick", attribute=draw.randrange(4))
    for key in draw.sample(list(CHOICES), 3):
        view = act("type", key=key, text=draw.choice(CHOICES[key]))
    for _ in range(3):
        if view["problem"] and view["problem"]["remedies"] and view["problem"]["key"] != "output.dir":
            view = act("follow", index=0)
    status, _, error = command(*shlex.split(view["command"])[6:])
    assert status == (2 if view["problem"] else 0), error
    if not view["problem"]:
        assert act("save", path="job.yaml")["refusal"] is None
        assert serve("job.yaml")("view")["command"] == view["command"]


def test_no_view_shows_a_password(serve):
    view = serve("input.path=absent://ann:s3cret@db/x", "input.query=SELECT 'password=s3cret'")("view")
    assert view["problem"] and "s3cret" not in str(view)


def test_a_query_loses_its_keys_and_keeps_its_conditions(serve):
    query = "SELECT pgp_sym_decrypt(load, 's3cret') FROM t WHERE has_password=1"
    view = serve("input.path=absent://db/x", f"input.query={query}")("view")
    assert "s3cret" not in str(view)
    assert "has_password=1" in view["yaml"] and "has_password=1" in view["command"]


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("postgresql://ann:s3cr@t@db/x", "postgresql://ann:${DATABASE_PASSWORD}@db/x"),
        ("postgresql://db/x?password=s3cret&a=1", "postgresql://db/x?password=${DATABASE_PASSWORD}&a=1"),
        ("postgresql://ann:s3cret${REST}@db/x", "postgresql://ann:${DATABASE_PASSWORD}@db/x"),
        ("postgresql://${WHO}:${WORD}@db/x", "postgresql://${WHO}:${WORD}@db/x"),
        ("sqlite:///a.db", "sqlite:///HERE/a.db"),
        ("logs/*.csv", "HERE/logs/*.csv"),
        ("~/a.csv", "~/a.csv"),
    ],
)
def test_a_path_holds_anywhere_and_has_no_password(path, shown, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert portable_path(path) == shown.replace("HERE", str(tmp_path))
