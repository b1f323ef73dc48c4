"""Writes settings as a config.yaml in which each key has its explanation."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import yaml
from pydantic import BaseModel

from daqd.config.settings import Settings

HEADER = """\
# daqd's settings. `daqd check` tries them on the rig. Restart daqd after a change.
# Only the common keys are here; the manual's page on settings has them all.
"""
WIDTH = 100


def commented_yaml(settings: Settings, remarks: Mapping[str, str]) -> str:
    """The keys that were given, with no defaults. `remarks` go beside the dotted keys that they name."""
    return HEADER + "".join(f"{line}\n" for line in _section(settings, "", remarks, explain=True))


def _section(section: BaseModel, path: str, remarks: Mapping[str, str], explain: bool) -> Iterator[str]:
    plain = section.model_dump(mode="json", exclude_unset=True)
    for name, field in type(section).model_fields.items():
        if name not in plain:
            continue
        value, key = getattr(section, name), path + name
        if not path:
            yield ""
        if explain and field.description:
            yield from textwrap.wrap(field.description, WIDTH, initial_indent="# ", subsequent_indent="# ")
        if isinstance(value, BaseModel) and plain[name]:
            yield f"{name}:"
            yield from (f"  {line}" for line in _section(value, f"{key}.", remarks, explain))
        elif isinstance(value, tuple) and value and isinstance(value[0], BaseModel):
            yield f"{name}:"
            for index, item in enumerate(value):
                lines = _section(item, f"{key}.{index}.", remarks, explain and not index)
                yield "  -"
                yield from (f"    {line}" for line in lines)
        else:
            yield f"{name}: {_inline(plain[name])}" + (f"  # {remarks[key]}" if key in remarks else "")


def _inline(value: Any) -> str:
    return yaml.safe_dump([value], default_flow_style=True, width=10**6, allow_unicode=True).strip()[1:-1]
