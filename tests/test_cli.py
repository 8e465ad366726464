from unittest.mock import Mock

import pytest


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("predcit", "Did you mean predict?"),
        ("fit input.path=a.csv", "Choose from run, predict"),
        ("input.path=a.csv --k 5", "write cluster.k=VALUE"),
        ("job.yaml --max-iter=5", "write cluster.max_iter=VALUE"),
        ("report results --k 5", "--k is not understood. See `tsclust report --help`"),
        ("job.yaml", "Check the path"),
        ("predict input.path=a.csv", "First name the result.h5"),
        ("predict job.yaml input.path=a.csv", "First name the result.h5"),
        ("inspect input.path=a.csv cluster.metric=dwt", "takes euclidean, dtw"),
    ],
)
def test_a_mistaken_command_line_gets_one_line_of_advice(command, words, advice):
    status, output, error = command(*words.split())
    assert (status, output, error.count("\n")) == (2, "", 1) and advice in error


@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        (OSError("No space left on device (os error 28)"), "Free some space"),
        (MemoryError("Unable to allocate 9 GiB"), "Set a lower parallel.memory"),
    ],
)
def test_a_full_disk_or_memory_says_what_to_do(command, monkeypatch, failure, advice):
    monkeypatch.setattr("tsclust.commands.run.main", Mock(side_effect=failure))
    status, _, error = command("job.yaml")
    assert status == 1 and str(failure) in error and advice in error
