import numpy as np

from tsclust.io.input import flagged


def test_any_slice_is_that_of_the_list_of_positions(monkeypatch):
    monkeypatch.setattr(flagged, "STRETCH", 4)
    flags = np.random.default_rng(0).random(43) < np.repeat([0.9, 0, 0.5, 0], [10, 12, 12, 9])
    rows, positions = flagged.FlaggedRows(flags), np.flatnonzero(flags).tolist()
    assert (len(rows), rows.is_boolean) == (len(positions), True)
    for start in range(len(positions) + 1):
        for stop in range(start, len(positions) + 2):
            assert rows[start:stop].tolist() == positions[start:stop]
    assert not flagged.FlaggedRows(np.array([0, 1, 1, 0, 2])).is_boolean
