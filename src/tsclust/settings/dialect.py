"""Reads YAML as people mean it: `1e-4` is a number; `no`, `007` and `10:50` are text; no key repeats."""

import math
import re
from collections.abc import Hashable
from typing import Any, ClassVar

import yaml

DEEPEST_NESTING = 8
LARGEST_FILE = 1_000_000  # bytes, and letters once the aliases are written out


class Refusal(yaml.MarkedYAMLError):
    """Raised for valid YAML that cannot be settings. Its `problem` says what to do."""


class Number(float):
    """A number that keeps how it was `written`, because the folder 2024.10 is not 2024.1."""

    written: str


class Dumper(yaml.SafeDumper):
    """Quotes text that this dialect, or the standard one, would read as something else."""


class Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]
    depth = 0
    repeated: float = 0  # the letters that aliases stand for

    def compose_node(self, parent: Any, index: Any) -> Any:
        is_alias, earlier = self.check_event(yaml.AliasEvent), self.repeated
        self.depth += 1
        if self.depth > DEEPEST_NESTING:
            raise self._refusal(f"it nests more than {DEEPEST_NESTING} deep. Settings need 3 levels at most")
        node: Any = super().compose_node(parent, index)
        self.depth -= 1
        if is_alias:
            self.repeated += getattr(node, "letters", math.inf)  # a node within itself has no end
            if self.repeated > LARGEST_FILE:
                raise self._refusal("its aliases stand for over 1 MB. Write the values out")
        else:
            node.letters = node.end_mark.index - node.start_mark.index + self.repeated - earlier
        return node

    def _refusal(self, problem: str) -> Refusal:
        return Refusal(problem=problem, problem_mark=self.get_mark())

    def construct_number(self, node: yaml.ScalarNode) -> Number:
        number = Number(self.construct_yaml_float(node))
        number.written = node.value
        return number

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise Refusal(
                        problem=f"the key {key.value[:200]} is given twice; keep one",
                        problem_mark=key.start_mark,
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


Dumper.add_representer(
    Number, lambda dumper, number: dumper.represent_scalar("tag:yaml.org,2002:float", number.written)
)
Loader.add_constructor("tag:yaml.org,2002:float", Loader.construct_number)
for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"0|-?[1-9][0-9]{0,30}|[1-9][0-9]{0,2}(_[0-9]{3}){1,9}",
    "float": r"-?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?",
}.items():
    for _side in (Loader, Dumper):
        _side.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)
