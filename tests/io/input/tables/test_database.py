import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest

from tsclust.commands.checkpoints import Checkpoints
from tsclust.errors import UserError
from tsclust.io.input.tables import database, postgres

from advice import follow_advice, section
from inputs import NAN, opened

PASSWORD = "s3cr@t:/ %word"


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


@pytest.fixture
def embedded(tmp_path):
    execute(
        tmp_path / "my data.db",
        """CREATE TABLE "the customers" (id, income, rooms);
        INSERT INTO "the customers" VALUES ('007', 5.5, NULL), (8, 6, NULL), ('NA', '7.5', 3);""",
    )
    return tmp_path / "my data.db"


def test_sqlite_by_path_or_url_with_cells_of_any_type(embedded, tmp_path):
    opened(embedded).holds({"007": [5.5, NAN], "8": [6, NAN], "NA": [7.5, 3]})
    query = """SELECT id, rooms FROM "the customers" WHERE id LIKE 'N%' AND ':x' != '?'"""
    opened(f"sqlite:///{embedded}", tmp_path, query=query).holds({"NA": [3]})


def test_many_batches(embedded, monkeypatch):
    monkeypatch.setattr(database, "HEAD_CELLS", 1)
    monkeypatch.setattr(database, "FETCH_CELLS", 7)
    query = "WITH n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 349)"
    query += "SELECT i AS id, nullif(i / 200, 0) * 0.5 AS a FROM n"
    opened(embedded, query=query).holds({str(row): [NAN if row < 200 else 0.5] for row in range(350)})


def test_text_among_the_numbers_after_the_head(embedded, monkeypatch):
    monkeypatch.setattr(database, "HEAD_CELLS", 1)
    monkeypatch.setattr(database, "FETCH_CELLS", 7)
    query = "WITH n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 199)"
    query += "SELECT i * 0.5 AS a, 'p' || i AS id, iif(i = 150, '{}', i) AS b FROM n"
    opened(embedded, query=query.format("150.0")).holds({f"p{row}": [row / 2, row] for row in range(200)})
    with pytest.raises(UserError, match="row 151, column b: 'high' is not a number"):
        opened(embedded, query=query.format("high"))


def test_a_query_runs_again_except_on_a_resume(embedded):
    assert opened(embedded).source.sample_count == 3
    execute(embedded, 'DELETE FROM "the customers" WHERE id = 8')
    assert opened(embedded, resuming=True).source.sample_count == 3
    assert opened(embedded).source.sample_count == 2


def test_sqlite_is_never_changed_or_created(embedded, tmp_path):
    with pytest.raises(UserError, match="readonly"):
        opened(embedded, query='DROP TABLE "the customers"')
    with pytest.raises(UserError, match="No such file"):
        opened(f"sqlite:///{tmp_path}/absent.db", tmp_path)
    assert not (tmp_path / "absent.db").exists()
    execute(embedded, "CREATE TABLE other (a)")
    with pytest.raises(UserError, match=r"input\.query is needed.*other, the customers"):
        opened(embedded)
    with pytest.raises(UserError, match="no rows of data"):
        opened(embedded, query="other")


@pytest.fixture(scope="module")
def server():
    """A PostgreSQL of this test's own, on loopback: its address, as it follows the password in a URL."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if programs is None or not (programs / "initdb").exists():
        pytest.skip("needs the Debian package postgresql")
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()

        def run(program, *words):
            subprocess.run(
                [programs / program, "-D", "data", *words], user=user, cwd=folder, check=True, timeout=60
            )

        run("initdb", "--no-sync", "-U", "analyst", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8")
        run("pg_ctl", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k ''", "start")
        try:
            yield f"127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-w", "-m", "immediate", "stop")


@pytest.fixture
def url(server, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", PASSWORD)
    return f"postgresql://analyst:${{DB_PASSWORD}}@{server}"


@pytest.mark.parametrize("ending", [";", "; -- this one cannot be copied"])
def test_postgresql_types(url, tmp_path, ending):
    wide = """SELECT * FROM (VALUES
        ('00000000-0000-0000-0000-00000000000a'::uuid, 1.234::numeric, 0.1::float8 + 0.2, 3, true, '50%'),
        ('00000000-0000-0000-0000-00000000000b'::uuid, 'NaN', NULL, 4, false, 'a "b",\nc')
        ) AS t (id, price, ratio, rooms, active, remark)"""
    table = opened(url, tmp_path, query=wide + ending, exclude="remark")
    assert [name[-1] for name in table.ids] == ["a", "b"]
    assert table.values.ravel().tolist() == pytest.approx(
        [1.234, 0.1 + 0.2, 3, 1, NAN, NAN, 4, 0], 0, 0, nan_ok=True
    )
    long = """SELECT '00' || n % 2 AS meter, n AS kwh,
        '2024-01-01Z'::timestamptz + n / 2 * '1h'::interval AS at
        FROM generate_series(0, 5) AS n WHERE n != 3"""
    opened(url, tmp_path, query=long + ending).holds({"000": [0, 2, 4], "001": [1, NAN, 5]})


def test_postgresql_in_many_blocks(url, tmp_path, monkeypatch):
    monkeypatch.setattr(postgres, "BLOCK_BYTES", 500)
    query = "SELECT 1e19 + n AS id, n * 0.5 AS a, 1 / (n - {}) AS b FROM generate_series(0, 99999) AS n"
    table = opened(url, tmp_path, query=query.format(-2), rows=":200")
    table.holds({str(10**19 + row): [row / 2, 0] for row in range(200)})
    with pytest.raises(UserError, match="division by zero"):
        opened(url, tmp_path, query=query.format(300))


def test_a_password_reaches_no_message_and_no_file(url, server, tmp_path):
    query = "SELECT 'p' AS id, 1 AS a"
    written_out = f"postgresql://analyst:s3cr%40t%3A%2F%20%25word@{server}"
    seen = [opened(path, tmp_path, query=query).said for path in (url, written_out)]
    for path, failing in [
        (written_out, "SELECT * FROM absent"),
        (url, "CREATE TABLE made (a int)"),
        (f"postgresql://analyst:s3cr-wrong@{server}", query),
        (f"postgresql://analyst@{server}?password=s3cr-wrong", query),
        (f"postgresql://analyst:first@s3cr@{server}", query),
        (f"unknown://analyst:s3cr@{server}", query),
    ]:
        with pytest.raises(UserError) as error:
            opened(path, tmp_path, query=failing)
        seen.append(str(error.value))
    assert "password authentication failed" in seen[4]
    assert "s3cr" not in "".join(seen)
    assert not any(b"s3cr" in file.read_bytes() for file in tmp_path.iterdir())


def test_an_unset_variable_is_named(url, tmp_path, monkeypatch):
    monkeypatch.delenv("DB_PASSWORD")
    with pytest.raises(UserError, match="DB_PASSWORD is not set"):
        opened(url, tmp_path)


@pytest.fixture(scope="module")
def tables(server):
    """Fill the server with tables whose names need quotes, and add a second database."""
    address = f"postgresql://analyst:{quote(PASSWORD, safe='')}@{server}"
    with psycopg.connect(address, autocommit=True) as connection:
        connection.execute('CREATE SCHEMA "Billing"')
        connection.execute("CREATE DATABASE other")
        names = ['"Customers"', '"Sites"', "sites", '"order"', '"load 50%"', '"Billing"."Meters"']
        for value, name in enumerate(names):
            connection.execute(f"CREATE TABLE {name} AS SELECT 'p' AS id, {value}.5 AS a")


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("Customers", 0.5),
        ('"Customers"', 0.5),
        ("customers", 0.5),
        ("public.Customers", 0.5),
        ("Sites", 1.5),
        ("sites", 2.5),
        ("order", 3.5),
        ("load 50%", 4.5),
        ("Billing.Meters", 5.5),
        ('"Billing"."Meters"', 5.5),
    ],
)
def test_a_table_is_found_by_the_name_that_is_listed(url, tables, tmp_path, query, value):
    opened(url, tmp_path, query=query).holds({"p": [value]})


@pytest.mark.parametrize("settings", [{}, {"input.query": "Custmers"}])
def test_the_table_that_a_message_offers_is_read(url, tables, tmp_path, settings):
    (table,) = follow_advice(
        lambda given: opened(url, tmp_path, **section(given, "input")), settings, "Customers"
    )
    assert table.ids == ["p"]


@pytest.mark.parametrize(("ending", "variable"), [("/${DB}", "DB"), ("", "PGDATABASE")])
def test_a_resume_takes_no_rows_from_another_database(url, tables, tmp_path, monkeypatch, ending, variable):
    url = url.removesuffix("/postgres") + ending
    query = "SELECT current_database()::text AS id, 1.5 AS a"
    monkeypatch.setenv(variable, "postgres")
    assert opened(url, tmp_path, query=query).ids == ["postgres"]
    monkeypatch.setenv(variable, "other")
    with pytest.raises(UserError, match="another database"):
        opened(url, tmp_path, resuming=True, query=query)
    assert opened(url, tmp_path, query=query).ids == ["other"]


def test_a_resume_takes_no_rows_from_a_file_of_the_same_name_and_keeps_its_own(tmp_path, monkeypatch):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        execute(tmp_path / name / "a.db", f"CREATE TABLE t AS SELECT '{name}' AS id, 1.5 AS a")

    def resume(name, settings):
        monkeypatch.chdir(tmp_path / name)
        return opened("a.db", tmp_path, resuming=not settings.get("output.overwrite")).ids

    assert resume("first", {}) == ["first"]
    execute("a.db", "UPDATE t SET id = 'later'")
    with pytest.raises(UserError, match="another database"):
        resume("second", {})
    assert resume("first", {}) == ["first"]
    assert follow_advice(lambda settings: resume("second", settings)) == [["second"]]


@pytest.mark.parametrize(("overwrite", "ids"), [("false", "pqr"), ("true", "pqrs")])
def test_a_stopped_job_keeps_its_rows_unless_it_is_overwritten(command, monkeypatch, overwrite, ids):
    execute(
        "a.db", "CREATE TABLE t (id, a, b); INSERT INTO t VALUES ('p', 1.5, 2), ('q', 1.5, 3), ('r', 9, 9)"
    )
    job = ("input.path=a.db", "cluster.k=2")
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoints, "_agreed_cause", lambda _: signal.SIGALRM)
        assert command(*job)[0] == 75
    execute("a.db", "INSERT INTO t VALUES ('s', 9, 8)")
    assert command(*job, f"output.overwrite={overwrite}")[0] == 0
    assert "".join(line[0] for line in Path("results/labels.csv").read_text().splitlines()[1:]) == ids


def test_no_output_of_a_job_holds_a_password(command, server):
    url = f"postgresql://analyst:{quote(PASSWORD, safe='')}@{server}?sslpassword=s3cr-key"
    query = "SELECT 'p' || n AS id, n * 0.5 AS a FROM generate_series(1, 5) n"
    query += " WHERE 'host=a password=s3cr-link' > ''"
    job = (f"input.path={url}", f"input.query={query}")
    outcomes = [
        command("run", *job, "cluster.k=2"),
        command("predict", "results/result.h5", *job),
        command("inspect", *job),
        command("convert", "out.h5", *job),
    ]
    assert [status for status, _, _ in outcomes] == [0] * 4
    assert "s3cr" not in str(outcomes)
    assert [path for path in Path().rglob("*.*") if b"s3cr" in path.read_bytes()] == []


@pytest.mark.parametrize(
    "words",
    [
        ["input.path=host=db user=me password=s3cr dbname=x"],
        ["input.path=postgresql:/me:s3cr@db/x"],
        ["input.path=postgresql:me:s3cr@db"],
        ["input.path=me:s3cr[1]@db:5432/x"],
        ["input.path=jdbc:oracle:thin:me/s3cr@db"],
        ["input.path=Server=db;Uid=me;Pwd=s3cr;"],
        ["input.path", "postgresql:/me:s3cr@db/x"],
        ["input.path=[postgresql://me:s3cr@db/x"],
        ["input.path='postgresql://me:s3cr@db/x"],
        ["input.path=a.db", "input.query=SELECT FROM WHERE password = 's3cr'"],
        ["input.path=a.db", "input.query=SELECT a b 'host=db password=s3cr' FROM t"],
        ["input.path=a.db", "input.query=ALTER USER me PASSWORD 's3cr'"],
    ],
)
def test_a_password_in_mistaken_settings_is_not_repeated(command, words):
    execute("a.db", "CREATE TABLE t (a)")
    status, output, error = command("inspect", *words)
    assert status == 2 and "s3cr" not in output + error
