"""`daqd schema`."""

import json
from enum import StrEnum
from typing import Annotated

from typer import Argument

ADDED_FIELDS = ("condition", "growth_db_per_hour")
"""Results that an earlier daqd stored lack these, and are published as they were stored."""


class Kind(StrEnum):
    result = "result"
    event = "event"
    status = "status"


def schema(kind: Annotated[Kind, Argument(help="Which payload.")] = Kind.result) -> None:
    """Print the JSON Schema of a payload.

    \b
    Example:
      daqd schema event > event.json
    """
    from daqd.payloads import Event, Payload, Result, Status

    models: dict[Kind, type[Payload]] = {Kind.result: Result, Kind.event: Event, Kind.status: Status}
    document = models[kind].model_json_schema()
    # Published results and events have every field; of a status, the will has only the necessary ones.
    document["required"] = (
        ["schema", *document["required"]]
        if kind is Kind.status
        else [name for name in document["properties"] if name not in ADDED_FIELDS]
    )
    print(json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | document, indent=2))
