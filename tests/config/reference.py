"""The tables of the settings reference. After changing a setting, run `python -m tests.config.reference`."""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from daqd.config.loading import sections_in
from daqd.config.settings import Settings

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "settings.md"
MARK = "<!-- From here on, written by `python -m tests.config.reference`. -->\n"
BOUNDS = {"gt": "> {}", "ge": "≥ {}", "le": "≤ {}"}


def allowed(annotation, rules=()):
    if get_origin(annotation) is Literal:
        return [f"`{choice}`" for choice in get_args(annotation)]
    rules = [inner for rule in (*rules, annotation) for inner in getattr(rule, "metadata", [rule])]
    bounds = [
        form.format(f"{getattr(rule, name):,g}")
        for rule in rules
        for name, form in BOUNDS.items()
        if hasattr(rule, name)
    ]
    return bounds + [text for argument in get_args(annotation) for text in allowed(argument)]


def default(field):
    if field.is_required():
        return "required"
    if field.default and any(sections_in(field.annotation)):
        return "see below"
    value = field.default
    text = (
        f"{value:g}"
        if isinstance(value, float)
        else json.dumps(value, default=str).strip('"').replace(".0]", "]")
    )
    return f"`{text}`"


def tables(section=Settings, prefix="", title="The rig"):
    rows, inner = [], []
    for name, field in section.model_fields.items():
        listed = get_origin(field.annotation) is tuple
        parts = list(sections_in(field.annotation))
        inner += [(part, f"{prefix}{name}.{'N.' * listed}", f"`{prefix}{name}`") for part in parts]
        if listed or not parts:
            meaning = " ".join(field.description.split())
            values = ", ".join(allowed(field.annotation, field.metadata))
            rows.append(f"| `{prefix}{name}` | {default(field)} | {values} | {meaning} |\n")
    heading = f"\n## {title}\n\n| Setting | Default | Values | Meaning |\n|---|---|---|---|\n"
    return heading + "".join(rows) + "".join(tables(*part) for part in inner)


def page():
    return PAGE.read_text().partition(MARK)[0] + MARK + tables()


if __name__ == "__main__":
    PAGE.write_text(page())
