"""The settings as written: the YAML file with the `--set` options laid over it, not yet validated."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import yaml

from daqd.errors import ConfigError

Key: TypeAlias = tuple[str | int, ...]

SYSTEM_FILE = Path("/etc/daqd/config.yaml")
MAX_BYTES = 128 * 1024
MAX_DEPTH = 16
MAX_VALUES = 20_000
"""Counted with YAML aliases expanded, since those can turn a small file into a huge one."""


def dotted(key: Key) -> str:
    return ".".join(map(str, key))


@dataclass
class Document:
    path: Path | None = None
    values: dict[str, Any] = field(default_factory=dict)
    lines: dict[Key, int] = field(default_factory=dict)
    overridden: set[Key] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)

    def is_overridden(self, key: Key) -> bool:
        return any(key[:length] in self.overridden for length in range(1, len(key) + 1))

    def add_problem(self, key: Key, problem: str) -> None:
        written = [self.lines[key[:length]] for length in range(len(key) + 1) if key[:length] in self.lines]
        place = "--set " if self.is_overridden(key) else f"line {written[-1]}: " if written else ""
        self.problems.append(f"{place}{dotted(key)}: {problem}" if key else problem)

    def raise_problems(self) -> None:
        if self.problems:
            count = f"{len(self.problems)} problem{'s' * (len(self.problems) > 1)}"
            listed = "".join(f"\n  {problem}" for problem in self.problems[:50])
            raise ConfigError(f"{self.path or 'the settings'}: {count}{listed}")

    def resolved_path(self, key: Key, path: Path) -> Path:
        """A relative path starts at the file's folder, or at the current one when it came from `--set`."""
        start = self.path.parent if self.path and not self.is_overridden(key) else Path()
        home_relative = path.parts[:1] == ("~",)
        return (start / (path.expanduser() if home_relative else path)).absolute()


def read_document(
    path: Path | None, overrides: Sequence[str] | None, defaults: dict[str, Any] | None = None
) -> Document:
    """`defaults` gives the lists whose items `--set` may change although the file does not write them out."""
    document = Document(path or next((at for at in (Path("config.yaml"), SYSTEM_FILE) if _exists(at)), None))
    if document.path:
        _read_file(document, document.path)
    document.values = (defaults or {}) | document.values
    return overridden(document, overrides)


def overridden(document: Document, overrides: Sequence[str] | None) -> Document:
    for override in overrides or ():
        _override(document, override)
    return document


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except PermissionError:
        return path == SYSTEM_FILE


def _read_file(document: Document, path: Path) -> None:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
        values = _parse(text, document, ())
    except OSError as error:
        raise ConfigError(f"cannot read the settings in {path}: {error.strerror}") from None
    except ValueError as error:
        raise ConfigError(f"{path}: {error}") from None
    if not isinstance(values, dict | None):
        raise ConfigError(f"{path}: expected lines of `key: value`, with a space after the colon")
    document.values = values or {}


def _override(document: Document, override: str) -> None:
    name, equals, text = override.partition("=")
    parts = re.sub(r"\[(\d+)]", r".\1", name.strip()).split(".")
    if not equals or not all(parts) or len(parts) > MAX_DEPTH:
        document.problems.append(f"--set {name}: write KEY=VALUE, such as mqtt.port=1883")
        return
    key: Key = tuple(int(part) if re.fullmatch("[0-9]{1,6}", part) else part for part in parts)
    document.overridden.add(key)
    try:
        is_address = re.fullmatch(r"\[[0-9A-Fa-f.]*:[0-9A-Fa-f:.]*](:\d+)?", text)
        structured = text.startswith(("[", "{", '"', "'")) and not is_address
        value = _parse(text.encode(), document, key) if structured else _plain_value(text)
        document.values = _with_value(document.values, key, value)
    except ValueError as error:
        document.add_problem(key, str(error))


def _with_value(tree: Any, key: Key, value: Any) -> Any:
    if not key:
        return value
    step, rest = key[0], key[1:]
    if isinstance(step, str):
        if not isinstance(tree, dict | None):
            raise ValueError(f"there is no {step} here. Items of a list go by number, as in channels.0.name")
        return {**(tree or {}), step: _with_value((tree or {}).get(step), rest, value)}
    if not isinstance(tree, list | None) or step > len(tree or ()):
        raise ValueError(f"the settings list no item {step} here. Lists count from 0")
    items = [*(tree or ()), None][: max(step + 1, len(tree or ()))]
    items[step] = _with_value(items[step], rest, value)
    return items


class _Composer(yaml.SafeLoader):
    """Refuses deep nesting as it reads, before recursion or the scanner's look-ahead can run away."""

    def fetch_more_tokens(self) -> None:
        if self.flow_level + len(self.indents) > MAX_DEPTH:
            raise ValueError(f"line {self.line + 1}: nested more than {MAX_DEPTH} levels deep")
        super().fetch_more_tokens()


def _parse(text: bytes, document: Document, key: Key) -> Any:
    """Parse YAML. Error messages never quote the text, because it may hold a password."""
    if len(text) > MAX_BYTES:
        raise ValueError(f"larger than {MAX_BYTES // 1024} kB, so it cannot be daqd's settings")
    try:
        node = yaml.compose(text, _Composer)
    except yaml.MarkedYAMLError as error:
        lines = sorted({mark.line + 1 for mark in (error.context_mark, error.problem_mark) if mark})
        problem = re.sub(r" '[^']{2,}'$", "", error.problem or "") if "<" not in str(error.problem) else ""
        if error.problem_mark and "\xa0" in (error.problem_mark.buffer or ""):
            problem = "the text has no-break spaces, as after pasting from a web page"
        raise ValueError(
            f"line {' to '.join(map(str, lines))}: not valid YAML ({problem or 'broken structure'}). "
            "Indent evenly with spaces, write `key: value`, and put text with punctuation in 'single quotes'"
        ) from None
    except (yaml.YAMLError, OverflowError):
        raise ValueError("not readable as text. Save it as UTF-8, without control characters") from None
    return _Builder(document).build(node, key) if node else None


@dataclass
class _Builder:
    """Turns nodes into lists, dictionaries and scalars, noting lines and repeated keys on the way."""

    document: Document
    built: int = 0

    def build(self, node: yaml.Node, key: Key, depth: int = 0) -> Any:
        self.built += 1
        if self.built > MAX_VALUES or depth > MAX_DEPTH:
            raise ValueError(f"more than {MAX_VALUES} values or {MAX_DEPTH} levels, with aliases expanded")
        self.document.lines.setdefault(key, node.start_mark.line + 1)
        if isinstance(node, yaml.ScalarNode):
            if re.search(r"[\0-\x08\x0b-\x1f\x7f\ud800-\udfff]", node.value):
                raise ValueError(
                    f"line {node.start_mark.line + 1}: a control character. "
                    "Put text with backslashes in 'single quotes'"
                )
            return node.value if node.style else _plain_value(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*key, index), depth + 1) for index, item in enumerate(node.value)]
        return self._mapping(node, key, depth + 1)

    def _mapping(self, node: yaml.Node, key: Key, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for name, value in node.value:
            line = name.start_mark.line + 1
            if not isinstance(name, yaml.ScalarNode):
                raise ValueError(f"line {line}: a key must be a plain word")
            if name.value == "<<":
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(source, yaml.MappingNode):
                        raise ValueError(f"line {line}: `<<` takes an alias of a section")
                    merged = self.build(source, key, depth) | merged
            elif name.value in own:
                self.document.add_problem((*key, name.value), f"given again on line {line}. Keep one of them")
            else:
                self.document.lines[*key, name.value] = line
                own[name.value] = self.build(value, (*key, name.value), depth)
        return merged | own


def _plain_value(text: str) -> Any:
    """Convert only nulls and plain integers. Other text is left for the setting's own type to parse.

    YAML 1.1 would read `010` as 8 and `no` as False.
    """
    if text in ("", "~", "null", "Null", "NULL"):
        return None
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) else text
