from tsclust.io import atomic


def test_the_new_names_are_flushed_in_every_folder(tmp_path, monkeypatch):
    targets = tmp_path / "table.csv", tmp_path / "results" / "result.h5"
    targets[1].parent.mkdir()
    flushed = []
    monkeypatch.setattr(atomic, "flush", flushed.append)
    with atomic.staged(*targets) as asides:
        for aside in asides:
            aside.touch()
    assert flushed[:2] == asides
    assert sorted(flushed[2:]) == [tmp_path, tmp_path / "results"]
