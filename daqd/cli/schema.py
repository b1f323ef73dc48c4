"""`daqd schema`."""

import json
from enum import StrEnum
from typing import Annotated

from typer import Argument

ADDED_FIELDS: dict[str, set[str]] = {
    "result": {"condition", "growth_db_per_hour", "revolutions"},
    "event": {"code", "detector", "band_low_hz", "band_high_hz", "value", "reference", "reference_age_s"}
    | {"threshold", "unit", "fault", "user", "text"},
    "process": set(),
}
"""Payloads that an earlier daqd stored lack these, and are published as they were stored."""


class Kind(StrEnum):
    result = "result"
    process = "process"
    event = "event"
    status = "status"


def schema(kind: Annotated[Kind, Argument(help="Which payload.")] = Kind.result) -> None:
    """Print the JSON Schema of a payload.

    \b
    Example:
      daqd schema event > event.json
    """
    from daqd.payloads import Event, Payload, Process, Result, Status

    models: dict[Kind, type[Payload]] = {
        Kind.result: Result,
        Kind.process: Process,
        Kind.event: Event,
        Kind.status: Status,
    }
    document = models[kind].model_json_schema()
    # Published results and events have every field; of a status, the will has only the necessary ones.
    document["required"] = (
        ["schema", *document["required"]]
        if kind is Kind.status
        else [name for name in document["properties"] if name not in ADDED_FIELDS[kind.name]]
    )
    print(json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | document, indent=2))
