import pytest

from tsclust.passwords import passwords_in, query_without_passwords, without_passwords


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("postgresql://me:{}@host/db", "a@b/c"),
        ("postgresql://me@corp:{}@host/db", "a:b"),
        ("postgresql://me@host/db?sslpassword={}&sslmode=require", "s3cret"),
        ("postgresql://host/db?user=me&password={}", "a@b;c&d"),
        ("trino://host:8080/db?access_token={}&a=1", "s3cret"),
        ("snowflake://host/db?private_key_file_pwd={}", "s3cret"),
        ("mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3D{}", "s3cret"),
        ("host=db password={} dbname=x", "s3&c;ret"),
        ("host=db password = {} dbname=x", r"'it\'s a secret'"),
        ("host=db password={} dbname=x", r"two\ words"),
        ("Server=db;Pwd={};Database=x", "two words"),
        ("Server=db;Password={};Database=x", "{a;b=c}}d}"),
        ("{{'host': 'db', 'password': {} }}", "'s3cret'"),
        ("password={}", "'" + "\\x" * 400),
        ("PGPASSWORD={} psql", "s3cret"),
        ("postgresql:/me:{}@host/db", "s3cret"),
        ("postgresql:///me:{}@host/db", "s3cret"),
        ("postgresql//me:{}@host/db", "s3cret"),
        ("jdbc:postgresql://me:{}@host/db", "s3cret"),
        ("me:{}@host:5432/db", "s3cret"),
    ],
)
def test_only_the_password_is_hidden(form, secret):
    shown = form.format("***")
    assert without_passwords(form.format(secret)) == shown
    assert without_passwords(shown) == shown


@pytest.mark.parametrize(
    "text",
    [
        "data/a@b.csv",
        "C:/me@work/a.csv",
        "logs/token=5/a.csv",
        "postgresql://me@host:5432/db",
        "id cpu:load@n1",
    ],
)
def test_other_text_is_unchanged(text):
    assert without_passwords(text) == text


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("SELECT * FROM dblink('host=db password={}', 'SELECT 1') AS t (a int)", "s3cret"),
        ("SELECT * FROM dblink('password={} host=db', 'SELECT 1') AS t (a int)", "''s3 cret''"),
        ("SELECT * FROM dblink($$postgresql://me:{}@db/x$$, 'SELECT 1') AS t (a int)", "s3cret"),
        ("SELECT * FROM OPENROWSET('SQLNCLI', 'Server=db;PWD={};', 'SELECT 1')", "s3cret"),
        ("SELECT pgp_sym_decrypt(decode(a, 'hex'), '{}')::float FROM t", "it''s s3cret"),
        ("SELECT * FROM readings(password => '{}')", "s3cret"),
        ("SELECT * FROM t WHERE Password = '{}'", "s3cret"),
        ("SELECT 1 -- password={}\nFROM t", "s3cret"),
    ],
)
def test_a_password_in_a_query_is_hidden(form, secret):
    assert query_without_passwords(form.format(secret)) == form.format("***")
    assert passwords_in("", form.format(secret)) == [secret.strip("'")]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM t WHERE site = 'http://host:8080/a' AND mail = 'me@host.org'",
        "SELECT * FROM t WHERE has_password = 'yes' AND pwd = 1 AND token = 'BTC'",
        "SELECT password_age, a::jsonb@>'1' FROM t WHERE event IN ('password', 'login')",
        "SELECT * FROM t WHERE event = 'reset password' AND kind = 'a'",
    ],
)
def test_a_query_without_a_password_is_unchanged(query):
    assert query_without_passwords(query) == query
