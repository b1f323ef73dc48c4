"""From the settings as written to validated settings, with every problem reported at once."""

import copy
import difflib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from daqd.config.checks import conflicts
from daqd.config.document import SYSTEM_FILE, Document, Key, dotted, overridden, read_document
from daqd.config.mqtt import PASSWORD_NAME, MqttSettings, password_credential
from daqd.config.ni import PAPER_CHANNELS
from daqd.config.places import ARCHIVE_FOLDER, JOURNAL_FILE, STAND_INS, state_folder
from daqd.config.settings import Settings
from daqd.config.trip import ChannelTripSettings, TripSettings
from daqd.errors import ConfigError, InputError

_DEFAULTS = {"channels": [channel.model_dump(exclude_unset=True) for channel in PAPER_CHANNELS]}
_PLAINER = {
    "missing": "is required. Add it",
    "model_type": "should be a section: indented lines of `key: value`",
    "tuple_type": "should be a list, with `- ` before each item",
    "float_parsing": "should be a plain number such as 2500.5, with no unit or comma",
    "int_parsing": "should be a whole number such as 2500, with no unit or comma",
    "path_type": "should be a path. Put it in quotes",
}


def load_settings(
    path: Path | None = None, overrides: Sequence[str] | None = None, simulate: bool = False
) -> Settings:
    """Read `path`, else ./config.yaml, else the system's file. Raises `ConfigError`."""
    document = read_document(path, overrides, _DEFAULTS)
    if not (document.lines or overrides or simulate):
        searched = document.path or f"./config.yaml or {SYSTEM_FILE}"
        raise ConfigError(f"no settings in {searched}. Name a file that has them with -c, or try --simulate")
    if simulate:
        document.values["source"] = "simulated"
    settings = _validated(document)
    document.raise_problems()
    settings = _with_resolved_paths(settings, (), document)
    settings = settings.model_copy(
        update={
            "state_dir": state_folder(document, simulate),
            "mqtt": _with_password(settings.mqtt, document),
        }
    )
    return _for_stand_in(settings, document) if settings.source in STAND_INS else settings


def settings_without_file(values: dict[str, Any], overrides: Sequence[str] | None) -> Settings:
    """For commands that read no config.yaml. Raises `ConfigError`."""
    document = overridden(Document(values=_DEFAULTS | values), overrides)
    settings = _validated(document)
    document.raise_problems()
    return settings


def journal_path(settings: Settings) -> Path:
    return settings.state_dir / JOURNAL_FILE


def archive_path(settings: Settings) -> Path:
    return settings.state_dir / ARCHIVE_FOLDER


def _with_password(mqtt: MqttSettings, document: Document) -> MqttSettings:
    """Outside the service there is no systemd credential, so the file behind it is read directly."""
    if mqtt.username is None or mqtt.password_file or not document.path or password_credential():
        return mqtt
    beside = document.path.absolute().with_name(PASSWORD_NAME)
    return mqtt.model_copy(update={"password_file": beside}) if os.access(beside, os.F_OK) else mqtt


def _for_stand_in(settings: Settings, document: Document) -> Settings:
    """Give a simulation or a replay its own rig name, unless `--set rig=` sets one, and no digital lines."""
    rig = settings.rig if document.is_overridden(("rig",)) else f"{settings.rig[:54]}-{settings.source}"
    trip = settings.trip.model_copy(update={"line": None, "heartbeat_line": None})
    channels = settings.channels
    if settings.source == "replay":
        trip = TripSettings()
        channels = tuple(channel.model_copy(update={"trip": ChannelTripSettings()}) for channel in channels)
    return settings.model_copy(update={"rig": rig, "trip": trip, "channels": channels})


def _validated(document: Document) -> Settings:
    """Notes each problem, then leaves the bad values out so that the rest can be checked as a whole."""
    values = _with_catalogue_bearings(copy.deepcopy(document.values), (), document)
    first_round = True
    while True:
        try:
            settings = Settings.model_validate(values)
            break
        except ValidationError as refusal:
            errors = refusal.errors(include_url=False)
        if first_round:
            _explain(errors, document)
        first_round = False
        values = _without(values, [error["loc"] for error in errors])
    if "channels" in values:
        for key, problem in conflicts(settings):
            document.add_problem(key, problem)
    return settings


def _with_catalogue_bearings(value: Any, key: Key, document: Document) -> Any:
    """Each `FILE:NAME` among the bearings is replaced by its figures."""
    if isinstance(value, dict):
        return {name: _with_catalogue_bearings(item, (*key, name), document) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_catalogue_bearings(item, (*key, at), document) for at, item in enumerate(value)]
    if not (isinstance(value, str) and ":" in value and "bearing" in key[-2:]):
        return value
    from daqd.recordings.catalogue import resolved_bearing

    try:
        return resolved_bearing(value, lambda path: document.resolved_path(key, path))
    except InputError as error:
        document.add_problem(key, str(error))
        document.raise_problems()


def _without(values: dict[str, Any], keys: list[Key]) -> dict[str, Any]:
    """Remove the deepest named entry on the path to each key. If there is none, remove everything."""
    to_drop = []
    for key in keys:
        node: Any = values
        entry = None
        for step in key:
            if isinstance(node, dict) and step in node:
                entry = node, step
            elif not (isinstance(node, list) and isinstance(step, int) and step < len(node)):
                break
            node = node[step]
        if entry:
            to_drop.append(entry)
    for section, name in to_drop:
        section.pop(name, None)
    return values if to_drop else {}


def _explain(errors: list[ErrorDetails], document: Document) -> None:
    parents = {error["loc"][:length] for error in errors for length in range(len(error["loc"]))}
    for count, error in enumerate(errors):
        key, kind, given = error["loc"], error["type"], error["input"]
        if kind == "extra_forbidden":
            document.add_problem(key, f"no such setting. {_suggestion(key) if count < 50 else ''}")
        elif not (kind == "too_short" and key in parents):
            problem = _PLAINER.get(kind) or error["msg"].removeprefix("Value error, ").removeprefix("Input ")
            quoted = isinstance(given, str | int | None) and kind != "value_error"
            if quoted and "password" not in dotted(key) and kind != "model_type":
                problem += f" (it is {'empty' if given is None else repr(given)[:60]})"
            document.add_problem(key, problem)


def known_keys(section: type[BaseModel] = Settings, prefix: Key = ()) -> Iterator[Key]:
    """Every setting and section, with no list indexes."""
    for name, field in section.model_fields.items():
        yield (*prefix, name)
        for inner in sections_in(field.annotation):
            yield from known_keys(inner, (*prefix, name))


def sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if arguments := get_args(annotation):
        for argument in arguments:
            yield from sections_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation


def _suggestion(key: Key) -> str:
    *parent, name = (step for step in key if isinstance(step, str))
    word = name.lower()[:64]
    siblings = [str(known[-1]) for known in known_keys() if list(known[:-1]) == parent]
    same_name = [known for known in known_keys() if word in (known[-1], dotted(known))]
    elsewhere = [dotted(known) for known in same_name if len(known) == min(map(len, same_name))]
    lengthened = [sibling for sibling in siblings if sibling.startswith(f"{word}_")]
    near = difflib.get_close_matches(word, siblings, n=1, cutoff=0.8)
    likely = lengthened or near or elsewhere or difflib.get_close_matches(word, siblings, n=1)
    return f"Did you mean {' or '.join(likely)}?" if likely else f"Choose from {', '.join(siblings)}"


def _with_resolved_paths(value: Any, key: Key, document: Document) -> Any:
    if isinstance(value, Path):
        return document.resolved_path(key, value)
    if isinstance(value, tuple):
        return tuple(_with_resolved_paths(item, (*key, index), document) for index, item in enumerate(value))
    if isinstance(value, BaseModel):
        given = {name: getattr(value, name) for name in value.model_fields_set}
        return value.model_copy(
            update={name: _with_resolved_paths(item, (*key, name), document) for name, item in given.items()}
        )
    return value
