"""Prints docs/api.md from the signatures and docstrings of the public names. A test keeps the page current.

python docs/write_api.py > docs/api.md
"""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any

import tsclust
from tsclust.errors import with_examples
from tsclust.estimator.parameters import NAMES, PythonSpelling
from tsclust.settings import declarations

INTRODUCTION = """\
# Python reference

<!-- Written by docs/write_api.py from the docstrings. -->

These names of `tsclust` are its public interface; its modules are not.
[From Python](python.md) shows them in use.
"""
KEYS = {name: key for key, name in NAMES.items()}


def description(subject: Any) -> str:
    """Return a docstring without its list of parameters, for which the page has a table."""
    return str(inspect.getdoc(subject)).partition("\n\nParameters\n")[0]


def table_row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def call_of(name: str, function: Callable[..., Any]) -> str:
    """Return a function's name and parameters, without `self` and annotations."""
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def print_parameters(kind: type) -> None:
    print("\nThe [settings](settings.md) say what each parameter means. All but the first are keywords.\n")
    print("| Parameter | Default | Setting | Takes |\n|---|---|---|---|")
    for name, parameter in inspect.signature(kind).parameters.items():
        setting = takes = ""
        if key := KEYS.get(name):
            setting = f"`{key}`"
            takes = PythonSpelling().text(with_examples(str(declarations()[key].title)))
        print(table_row(f"`{name}`", f"`{parameter.default!r}`", setting, takes))


def print_members(kind: type) -> None:
    """Print the public methods and properties that a class defines itself."""
    public = {name: member for name, member in vars(kind).items() if not name.startswith("_")}
    methods = {
        call_of(name, member): member
        for name, member in public.items()
        if inspect.isfunction(member) and not name.endswith("_request")  # scikit-learn adds those.
    }
    attributes = {name: member for name, member in public.items() if isinstance(member, property)}
    for heading, members in ("Method", methods), ("Attribute", attributes):
        if members:
            print(f"\n| {heading} | Meaning |\n|---|---|")
            for name, member in members.items():
                print(table_row(f"`{name}`", description(member)))


print(INTRODUCTION, end="")
for public_name in tsclust.__all__:
    subject = getattr(tsclust, public_name)
    print(f"\n## {public_name}\n")
    if not inspect.isclass(subject):
        print(f"`tsclust.{call_of(public_name, subject)}`\n\n{description(subject)}")
        continue
    print(description(subject))
    if subject is tsclust.KMeans:
        print_parameters(subject)
    if dataclasses.is_dataclass(subject):
        print(f"\nIts fields are {', '.join(f'`{field.name}`' for field in dataclasses.fields(subject))}.")
    print_members(subject)
