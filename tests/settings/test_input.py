import pytest

from tsclust.errors import UserError
from tsclust.settings import load_settings


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:s3cret@host/db",
        "postgresql://me:a@b/s3cret@host/db",
        "postgresql://me:a s3cret@host/db",
        "postgresql://me@host/db?sslmode=require&password=s3cret",
        "mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3Ds3cret",
    ],
)
def test_stored_settings_and_messages_hide_a_password(url):
    settings = load_settings([f"input.path={url}", "cluster.k=2"])
    assert settings.input.path == url
    assert "s3cret" not in settings.as_yaml()
    with pytest.raises(UserError) as error:
        load_settings(["cluster.k=2", url])
    assert "s3cret" not in str(error.value)


@pytest.mark.parametrize(
    "override", ["encoding=klingon", "encoding=base64", "step=-1d", "attributes=[]", "axes=[row]"]
)
def test_values_that_do_not_fit(override):
    with pytest.raises(UserError, match=f"input.{override.partition('=')[0]} takes"):
        load_settings(["input.path=a.csv", "cluster.k=2", f"input.{override}"])
