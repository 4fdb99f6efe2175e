"""Reads YAML into typed sections, with errors that give the line, the key and a suggestion.

The type of a setting decides what its text means. YAML's own guesses are never used: they make a number of
12:34:56:12:34:56 and a truth value of the name `no`. No message quotes a line, since one may hold a password.
"""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml
from msgspec import inspect

from edgeids.config.section import Parsed
from edgeids.errors import InputError

MAX_FILE = 1 << 20
MAX_VALUES = 100_000  # with aliases spelled out
TRUTH = {"yes": True, "on": True, "true": True, "no": False, "off": False, "false": False}
WORDS = {
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "keys with values",
    "`str`": "text",
    ", got text": "",
    " | null": "",
    "Object missing required field": "it needs",
    "Invalid RFC3339 encoded date": "expected a date such as 2030-12-31",
}

T = TypeVar("T")


def suggestion(word: str, choices: Iterable[str]) -> str:
    choices = list(choices)
    close = get_close_matches(word.lower(), choices, 1)
    return f"did you mean {close[0]}?" if close else f"the choices are {', '.join(choices)}"


class YamlFile:
    def __init__(self, path: Path, shape: type) -> None:
        self.path = path
        self._lines: dict[str, int] = {}
        self._visited = 0
        root = self._compose()
        self.values: dict[str, Any] = {}
        if root is not None and not _is_empty(root):
            self.values = self._value(root, inspect.type_info(shape), "")

    def convert(self, values: dict[str, Any], shape: type[T]) -> T:
        """From this file's `values`, perhaps laid over others."""
        try:
            return msgspec.convert(values, shape, strict=False)
        except msgspec.ValidationError as error:
            message, _, place = str(error).partition(" - at `$")
            for jargon, words in WORDS.items():
                message = re.sub(r"`(\w+) \| null`", r"`\1`", message).replace(jargon, words)
            raise self.error(place.strip(".`"), message[0].lower() + message[1:]) from None

    def error(self, key: str, message: str) -> InputError:
        line = f", line {self._lines[key]}" if key in self._lines else ""
        return InputError(f"{self.path}{line}: {key + ': ' if key else ''}{message}")

    def _compose(self) -> yaml.Node | None:
        try:
            with self.path.open("rb") as file:
                data = file.read(MAX_FILE + 1)
            if len(data) > MAX_FILE:
                raise InputError(f"{self.path} is over {MAX_FILE >> 20} MiB")
            root: yaml.Node | None = yaml.compose(data, yaml.SafeLoader)
        except OSError as error:
            raise InputError(f"{self.path} cannot be read: {error.strerror}") from None
        except yaml.MarkedYAMLError as error:
            line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
            problem = "a tab cannot indent YAML; use spaces" if "'\\t'" in str(error.problem) else error.problem
            raise InputError(f"{self.path}{line}: {problem}") from None
        except yaml.YAMLError:
            raise InputError(f"{self.path} is not UTF-8 text; save it as UTF-8") from None
        except RecursionError:
            raise InputError(f"{self.path} is nested too deeply") from None
        return root

    def _value(self, node: yaml.Node, shape: inspect.Type, key: str) -> Any:
        self._lines.setdefault(key, node.start_mark.line + 1)
        self._visited += 1
        if self._visited > MAX_VALUES:
            raise InputError(f"{self.path} holds over {MAX_VALUES:,} values")
        if isinstance(shape, inspect.Metadata):
            return self._value(node, shape.type, key)
        if isinstance(shape, inspect.UnionType):
            wanted = inspect.CollectionType if isinstance(node, yaml.SequenceNode) else inspect.StructType
            fitting = [one for one in shape.types if isinstance(one, wanted) != isinstance(node, yaml.ScalarNode)]
            return self._value(node, (fitting or shape.types)[0], key)
        if isinstance(shape, inspect.CollectionType):
            items = node.value if isinstance(node, yaml.SequenceNode) else [node]  # one needs no brackets
            return [self._value(item, shape.item_type, f"{key}[{index}]") for index, item in enumerate(items)]
        if isinstance(shape, inspect.StructType | inspect.DictType):
            return self._mapping(node, shape, key)
        if not isinstance(node, yaml.ScalarNode):
            raise self.error(key, "expected a single value")
        return self._scalar(node.value, shape, key)

    def _mapping(self, node: yaml.Node, shape: inspect.StructType | inspect.DictType, key: str) -> dict[Any, Any]:
        if not isinstance(node, yaml.MappingNode):
            raise self.error(key, "expected lines of `key: value`, with a space after the colon")
        fields = {one.encode_name: one.type for one in shape.fields} if isinstance(shape, inspect.StructType) else {}
        values, seen = {}, set()
        for name_node, value in node.value:
            if not isinstance(name_node, yaml.ScalarNode):
                raise self.error(key, "a key must be a single word")
            name = name_node.value
            inner = f"{key}.{name}".lstrip(".")
            self._lines[inner] = name_node.start_mark.line + 1
            if isinstance(shape, inspect.DictType):
                name, wanted = self._scalar(name, shape.key_type, inner), shape.value_type
            elif name in fields:
                wanted = fields[name]
            else:
                raise self.error(inner, f"there is no such setting; {_meant(name, shape)}")
            if name in seen:
                raise self.error(inner, "it is given twice")
            seen.add(name)
            if not _is_empty(value):
                values[name] = self._value(value, wanted, inner)
            elif key.endswith("]"):  # in a rule, the default would widen what the rule matches
                raise self.error(inner, "it has no value; give one, or remove the line")
        return values

    def _scalar(self, text: str, shape: inspect.Type, key: str) -> Any:
        if not text.replace("\n", "").replace("\t", "").isprintable():
            raise self.error(key, "it holds an invisible character; type it again")
        if isinstance(shape, inspect.BoolType):
            return TRUTH.get(text.lower(), text)
        if isinstance(shape, inspect.LiteralType):
            choices = {str(value): value for value in shape.values}
            if text not in choices:
                raise self.error(key, f"{text!r} is not a choice; {suggestion(text, choices)}")
            return choices[text]
        if isinstance(shape, inspect.CustomType):
            try:
                if issubclass(shape.cls, Parsed):
                    return shape.cls(text)
                return self.path.absolute().parent / Path(text).expanduser()
            except (ValueError, RuntimeError) as error:
                raise self.error(key, str(error)) from None
        return text


def _is_empty(node: yaml.Node) -> bool:
    """A key with nothing after it, as when all below it is commented out, keeps its default."""
    return node.tag.endswith(":null")


def _meant(name: str, shape: inspect.StructType) -> str:
    """A key may be misspelt, or have lost its indentation."""
    for field in shape.fields:
        if isinstance(field.type, inspect.StructType) and name in field.type.cls.__struct_fields__:
            return f"did you mean {field.name}.{name}?"
    return suggestion(name, (field.name for field in shape.fields))
