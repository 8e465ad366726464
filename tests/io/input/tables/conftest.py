import pytest

from inputs import opened


@pytest.fixture
def read(tmp_path):
    """Save text as a file and open it. In the text, `|` ends a line."""

    def read(text, name="table.csv", saved_as="utf-8", **keys):
        (tmp_path / name).write_bytes(text.replace("|", "\n").encode(saved_as))
        return opened(tmp_path / name, **keys)

    return read
