"""What the journal's tables hold, and the checksums that show damage to them."""

import sqlite3
import zlib

FORMAT_1_TREND_COLUMNS = (
    *("seq", "time", "machine", "sensor", "stage", "stage_code", "worst_stage", "health", "pi"),
    *("rms_g", "peak_g", "crest_factor", "kurtosis", "velocity_mm_s"),
    *(f"sf{index}" for index in range(1, 11)),
    *("fault", "rpm", "point_rpm", "running_hours", "baseline_progress"),
)
TREND_COLUMNS = (*FORMAT_1_TREND_COLUMNS, "condition", "growth_db_per_hour")
"""The fields of a result that are also kept as columns; `time` is in seconds since 1970."""

BANDS = 128
"""The length of a stored spectrum."""

RUN_ID = "coalesce((SELECT id FROM runs WHERE name = ?), 0)"
"""SQL for a run's id, given its name. It is 0 for a run whose row was lost, whose messages still go out."""

_FORMAT_1_CHECKSUMS = {
    *(0x0AC77463, 0x1E87D0AC, 0x1F8C19D2, 0x3C93EF8A, 0x4F1B73FF, 0x53F1B228),
    *(0x5CF6CF78, 0x86C5949A, 0xB171056A, 0xF3205CD3, 0xFB0B9BE4),
}
"""Format 1 has no table `schema_checksums`. These are the values that it would hold."""


class DamageError(sqlite3.DatabaseError):
    """A checksum or an integrity check shows that the file is damaged."""


def trend_columns(version: int) -> tuple[str, ...]:
    return FORMAT_1_TREND_COLUMNS if version == 1 else TREND_COLUMNS


def state_tables(version: int) -> tuple[str, ...]:
    """The tables that each hold a copy of the monitor's state."""
    return ("state",) if version == 1 else ("state", "spare_state")


def checksum(value: bytes, key: str = "") -> int:
    return zlib.crc32(value, zlib.crc32(key.encode()))


def measurement_checksum(run: str, seq: int, value: bytes) -> int:
    return checksum(value, f"{run} {seq}")


def schema_checksums(db: sqlite3.Connection) -> set[int]:
    """One for the stored definition of each table and index."""
    query = "SELECT CAST(sql AS BLOB) FROM sqlite_master WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite%'"
    return {checksum(sql) for (sql,) in db.execute(query)}


def check_schema(db: sqlite3.Connection, version: int) -> None:
    """Raise `DamageError` unless the stored definitions are those that the file's last migration left.

    They are compared with the file's own checksums, so a mistake in daqd's SQL cannot pass for damage.
    """
    try:
        found = schema_checksums(db)
        if version > 1:
            expected = {crc for (crc,) in db.execute("SELECT crc FROM schema_checksums")}
        else:
            expected = _FORMAT_1_CHECKSUMS
        is_sound = expected <= found if version > 0 else not found
    except UnicodeError:  # SQLite's message quotes the damaged definition.
        is_sound = False
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
            raise
        is_sound = False
    if not is_sound:
        raise DamageError("the definitions of its tables fail their checksums")
