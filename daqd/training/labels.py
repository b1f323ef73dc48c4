"""Normalises labels, so that a difference in case or spacing creates no new class or bearing."""

import re
import unicodedata
from collections.abc import Iterable

from daqd.errors import InputError
from daqd.models.segments import Condition
from daqd.models.trained import Source

_LONGEST = 100
_PLACEHOLDERS = ("", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "n/a", "#n/a", "na", "nan", "null")
_FAULTS = {
    "none": "none|normal|healthy|no fault|good|ok",
    "inner": "inner( race| ring)?",
    "outer": "outer( race| ring)?",
    "ball": "ball|roller|rolling element",
    "cage": "cage",
}
"""The names that envelope diagnosis uses too, and what people write for them."""


def is_blank(text: str) -> bool:
    return text.strip().casefold() in _PLACEHOLDERS


class Labels:
    """Remembers the first spelling of each label, beginning with those of `known`."""

    def __init__(self, known: Iterable[Source] = ()) -> None:
        self._spellings: dict[tuple[str, str], str] = {}
        for source in known:
            self.condition(*source.condition)
            self.bearing(source.bearing_id)

    def condition(self, fault: str, severity: str | None) -> Condition:
        fault = self._spelling("fault", fault)
        words = re.sub(r"[_-]", " ", fault.casefold())
        if words == "unclear":
            raise InputError("`unclear` is the model's own answer, and cannot be a fault")
        fault = next((name for name, forms in _FAULTS.items() if re.fullmatch(forms, words)), fault)
        if fault == "none" or severity is None or is_blank(str(severity)):
            return Condition(fault)
        return Condition(fault, self._spelling("severity", severity))

    def bearing(self, bearing_id: str) -> str:
        return self._spelling("bearing_id", bearing_id)

    def _spelling(self, column: str, label: str) -> str:
        text = " ".join(unicodedata.normalize("NFKC", str(label)).split()).removesuffix(".")
        if is_blank(text):
            raise InputError(
                f"{column} is empty" + (": write `none` if healthy" if column == "fault" else "")
            )
        if len(text) > _LONGEST or not text.isprintable():
            raise InputError(f"{column} must be up to {_LONGEST} printable characters, not {text[:40]!r}")
        return self._spellings.setdefault((column, text.casefold()), text)
