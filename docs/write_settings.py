"""Prints docs/settings.md from the declaration of the settings. A test keeps the page current.

python docs/write_settings.py > docs/settings.md
"""

from itertools import groupby

from tsclust.commands.arguments import default_of
from tsclust.settings import declarations

INTRODUCTION = """\
# Settings

<!-- Written by docs/write_settings.py from src/tsclust/settings. -->

A command takes an optional YAML file, then `section.key=value` overrides, whose values are read as YAML:

```sh
tsclust run configs/run.yaml cluster.k=2..12 output.dir=sweep
```

An unknown or repeated key is an error. `1e-4` is a number, while `no`, `007` and `10:50` are text.
On the command line, a path, a sheet's name or a query is taken as typed, unless it is `null` or starts with
a quote. Relative paths start at the working directory.
"""

print(INTRODUCTION, end="")
for section, entries in groupby(declarations().items(), lambda entry: entry[0].partition(".")[0]):
    print(f"\n## {section}\n\n| Key | Default | Takes | Meaning |\n|---|---|---|---|")
    for key, field in entries:
        default = default_of(field)
        shown = default if default in ("required", "not set") else f"`{default}`"
        print(f"| `{key}` | {shown} | {field.title} | {field.description} |")
