"""A column of dates and times in text, as seconds."""

from typing import Any

import numpy as np
import pyarrow as pa

from daqd.recordings.contents import Numbers
from daqd.recordings.times import TIME_OF_DAY, readings

_PARTS = (
    r"^\s*(?P<hour>(?:.*?\D)??\d\d?):(?P<minute>\d\d):(?P<second>\d\d)"
    r"(?:[.,:](?P<fraction>\d+))?(?P<rest>.*)$"
)
_DAY_S = 86_400


class StampReader:
    """Seconds since 1970 where the first date has one reading, and else seconds since midnight."""

    def __init__(self) -> None:
        self._orders: dict[int, str | None] = {}

    def __call__(self, number: int, cells: Any) -> Numbers:
        """NaN for a cell with no time of day. Each distinct hour is read once, and pyarrow does the rest."""
        import pyarrow.compute as pc

        if pc.any(pc.match_substring_regex(cells, r"^\s*[^\d\s]")).as_py():
            raise pa.ArrowInvalid("a row of words, such as totals")
        parts = pc.extract_regex(cells, _PARTS)
        found = np.from_dlpack(pc.cast(pc.is_valid(parts), pa.uint8())).astype(bool)
        seconds = np.full(len(cells), np.nan)
        if not found.any():
            return seconds
        hour, minute, second, fraction, rest = pc.drop_null(parts).flatten()
        hours, rests = pc.dictionary_encode(hour), pc.dictionary_encode(rest)
        first, last = (np.from_dlpack(each.indices).astype(np.int64) for each in (hours, rests))
        codes = first * len(rests.dictionary) + last
        distinct, places = np.unique(codes, return_inverse=True)
        starts = [
            self._hour(number, f"{hours.dictionary[int(h)].as_py()}:00:00{rests.dictionary[int(r)].as_py()}")
            for h, r in zip(*np.divmod(distinct, len(rests.dictionary)), strict=True)
        ]
        digits = pc.binary_replace_slice(fraction, 0, 0, "0.")
        minutes, wholes, fractions = (
            np.from_dlpack(pc.cast(each, pa.float64())).view(np.float64) for each in (minute, second, digits)
        )
        seconds[found] = np.array(starts)[places] + (60 * minutes + wholes + fractions)
        return seconds

    def _hour(self, number: int, text: str) -> float:
        found = readings([text]) or readings([f"0{text}"])
        if not found:
            return np.nan
        certain = len(found) == 1 and found[0].order != TIME_OF_DAY
        order = self._orders.setdefault(number, found[0].order if certain else None)
        time = next((each for each in found if each.order == order), found[0]).stamps[0].time
        return time if order else time % _DAY_S
