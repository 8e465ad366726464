import pytest

from tsclust.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in an empty folder. Returns its status, output and error output."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main(list(map(str, words)))
        return status, *capsys.readouterr()

    return run
