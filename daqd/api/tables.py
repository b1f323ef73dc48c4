"""Published payloads as pandas DataFrames."""

from collections.abc import Iterable
from typing import Any, get_args

import pandas as pd
from pydantic.fields import FieldInfo

from daqd.outputs.export.tables import rows_of
from daqd.payloads import Entry, Reading, Result


def payload_table(payloads: Iterable[bytes], kind: type[Entry]) -> pd.DataFrame:
    """One column for each published field, which has the field's type even where it is all null."""
    fields = {field.alias or name: field for name, field in kind.model_fields.items()}
    if fields.pop("readings", None):
        fields |= {"channel": Result.model_fields["channel"], **Reading.model_fields}
    rows = [tuple(map(row.get, fields)) for payload in payloads for row in rows_of(payload)]
    table = pd.DataFrame(rows, columns=list(fields))
    table["time"] = pd.to_datetime(table["time"], format="ISO8601", utc=True).dt.as_unit("ms")
    return table.astype({name: _dtype(field) for name, field in fields.items() if name != "time"})


def _dtype(field: FieldInfo) -> Any:
    types = {field.annotation, *get_args(field.annotation), type(field.default)}
    if float in types:
        return "float64"
    if int in types:
        return "Int64" if type(None) in types else "int64"
    # With `object`, a comparison with null is false and not missing, so it can select rows.
    return "bool" if bool in types else "object"
