import os
import signal
import subprocess
import sys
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
        ("inspect input.path=a.csv cluster.metric=dwt", "takes euclidean, cosine, dtw"),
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


def launch(folder, words, prelude="", variables=(), **streams):
    """Run a command in a process of its own, after the Python code of `prelude`."""
    (folder / "a.csv").write_text("id,Größe,b\nZoë,1,2\nŁucja,3,5\n", "utf-8")
    (folder / "tmp").mkdir()
    script = f"import os, signal, sys, time\n{prelude}\nfrom tsclust.cli import main\nsys.exit(main())"
    return subprocess.run(
        [sys.executable, "-c", script, *words.split(), "input.path=a.csv"],
        cwd=folder,
        env={**os.environ, "TMPDIR": str(folder / "tmp"), **dict(variables)},
        text=True,
        timeout=120,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams},
    )


def test_accented_names_are_escaped_under_an_ascii_locale(tmp_path):
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": ""}
    job = launch(tmp_path, "run cluster.k=2", variables=ascii_locale)
    assert (job.returncode, job.stderr) == (0, "") and r"Zo\xeb, \u0141ucja" in job.stdout
    assert "Łucja" in (tmp_path / "results/labels.csv").read_text("utf-8")


def test_a_command_finishes_quietly_when_the_reader_of_its_output_has_gone(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    job = launch(tmp_path, "convert out.h5", stdout=writing)
    os.close(writing)
    assert (job.returncode, job.stderr) == (0, "") and (tmp_path / "out.h5").exists()


@pytest.mark.parametrize("module", ["numpy", "h5py", "polars"])
def test_ctrl_c_during_an_import_prints_one_line(tmp_path, module):
    prelude = f"""
def interrupt(event, arguments):
    if event == "import" and arguments[0] == "{module}":
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(60)
sys.addaudithook(interrupt)"""
    job = launch(tmp_path, "convert out.h5", prelude)
    assert (job.returncode, job.stderr) == (1, "tsclust: error: Interrupted.\n")


@pytest.mark.parametrize(
    ("words", "name", "status"),
    [("inspect", "SIGTERM", 143), ("convert out.h5", "SIGTERM", 143), ("convert out.h5", "SIGINT", 1)],
)
def test_a_signal_during_a_conversion_leaves_nothing_behind(tmp_path, words, name, status):
    prelude = f"""
from tsclust.io.input.sample_file import SampleWriter
SampleWriter.describe = lambda *_, **__: (os.kill(os.getpid(), signal.{name}), time.sleep(60))"""
    job = launch(tmp_path, words, prelude)
    assert job.returncode == status and "Traceback" not in job.stderr
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.csv", "tmp"]
