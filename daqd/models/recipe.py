"""The choices that make a classifier: each paper's own, and the defaults."""

import re
from typing import Literal, TypeAlias

from pydantic import Field, ValidationError

from daqd.dsp import multidomain
from daqd.errors import InputError
from daqd.models.stored import Stored

Method: TypeAlias = Literal["chmm", "hhmm"]
Preset: TypeAlias = Literal["default", "paper"]
Search: TypeAlias = Literal["none", "forward", "backward", "both"]

WINDOWS = {"default": 16, "paper": 10}
SINGULAR_DOMAINS = {"default": ("SF", "SD", "SS"), "paper": ("SF",)}
"""Singular values of the signal, of its differences and of the sums of its neighbours."""
_PAPER_FEATURES = {
    "chmm": ("SF1,SF4,SF5,SF6,SF7",) * 2,
    "hhmm": ("M1,M2,M4,M6,M8,M9", "F2,F3,F9,F12,F13,F16"),
}


class Recipe(Stored):
    method: Method
    preset: Preset
    fault_features: tuple[str, ...] = Field(min_length=1)
    severity_features: tuple[str, ...] = Field(min_length=1)
    """What the second layer may use. The CHMM bank has one layer."""
    select: Search
    states: int = Field(ge=1, le=16)
    seed: int = Field(ge=0)

    @property
    def paper(self) -> bool:
        return self.preset == "paper"

    @property
    def names(self) -> tuple[str, ...]:
        """The columns of an observation."""
        return _names(self.method, self.preset)

    def columns(self, features: tuple[str, ...]) -> list[int]:
        return [self.names.index(name) for name in features]


def make_recipe(
    method: Method = "hhmm",
    preset: Preset = "default",
    features: str | None = None,
    select: Search | None = None,
    states: int | None = None,
    seed: int = 0,
) -> Recipe:
    """A preset, with any changes. `features` lists names or whole domains, such as `M,F2,F3`."""
    if method not in _PAPER_FEATURES or preset not in WINDOWS:
        raise InputError(
            f"the method is chmm or hhmm and the preset default or paper, not {method}, {preset}"
        )
    names, paper = _names(method, preset), preset == "paper"
    if method == "chmm" and select not in (None, "none"):
        raise InputError("feature selection belongs to the method hhmm; give chmm a list of features instead")
    if features is not None:
        fault_features = severity_features = _expanded(features, names)
    elif paper and select in (None, "none"):
        fault_features, severity_features = (_expanded(text, names) for text in _PAPER_FEATURES[method])
    else:
        fault_features = severity_features = names
    try:
        return Recipe(
            method=method,
            preset=preset,
            fault_features=fault_features,
            severity_features=severity_features,
            select=select or "none",
            states=states if states is not None else 4 if method == "chmm" else 2,
            seed=seed,
        )
    except ValidationError as error:
        raise InputError("; ".join(f"{item['loc'][0]}: {item['msg']}" for item in error.errors())) from None


def _names(method: Method, preset: Preset) -> tuple[str, ...]:
    if method == "hhmm":
        return multidomain.NAMES
    return tuple(f"{domain}{k + 1}" for domain in SINGULAR_DOMAINS[preset] for k in range(WINDOWS[preset]))


def _expanded(text: str, names: tuple[str, ...]) -> tuple[str, ...]:
    asked = re.findall(r"[^\s,]+", text.upper())
    domains = {name.rstrip("0123456789"): name for name in names}
    if unknown := [word for word in asked or [text] if word not in names and word not in domains]:
        known = ", ".join(f"{domain}1 to {last}" for domain, last in domains.items())
        raise InputError(
            f"{unknown[0][:40]!r} is not a feature of this method and preset: choose from {known}"
        )
    return tuple(name for name in names if name in asked or name.rstrip("0123456789") in asked)
