"""The settings that assessment depends on. Only these can differ when a run is scored again."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from daqd.config.settings import Settings

Values: TypeAlias = dict[str, dict[str, Any]]
"""By section and key."""

_INCLUDED: dict[str, Any] = {"baseline": True, "stages": True, "machine": {"stopped_g"}}


def scoring_values(settings: Settings, only_given: bool = False) -> Values:
    """With `only_given`, the values that the user wrote, without the defaults."""
    return settings.model_dump(mode="json", include=_INCLUDED, exclude_unset=only_given)


def with_values(settings: Settings, values: Mapping[str, Mapping[str, Any]]) -> Settings:
    """A copy of `settings` with the scoring values from `values`. Any other values there are ignored."""
    sections = {
        name: getattr(settings, name).model_copy(
            update={key: value for key, value in values.get(name, {}).items() if key in own}
        )
        for name, own in scoring_values(settings).items()
    }
    return settings.model_copy(update=sections)


def differences(old: Any, new: Any, key: str = "") -> Iterator[str]:
    """Each value that differs between two sets of settings, as "key from old to new"."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in (name for name in new if name in old):
            yield from differences(old[name], new[name], f"{key}.{name}" if key else name)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{key}.{index}")
    elif old != new:
        yield f"{key} from {_short(old)} to {_short(new)}"


def _short(value: Any) -> str:
    if isinstance(value, list):
        names = (
            str(each.get("name") or each.get("kind")) if isinstance(each, dict) else _short(each)
            for each in value
        )
        return f"[{', '.join(names)}]"
    return "null" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
