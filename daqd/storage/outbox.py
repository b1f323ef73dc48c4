"""Reading the queue for the broker from the journal's file."""

import sqlite3
from collections.abc import Collection, Generator
from contextlib import closing

from daqd.storage.batch import Message
from daqd.storage.run import PAYLOAD, intact


def backlog(db: sqlite3.Connection) -> int:
    count: int = db.execute("SELECT count(*) FROM outbox").fetchone()[0]
    return count


def queued(
    db: sqlite3.Connection, after: int, count: int, skip: Collection[str], delivered: Collection[int]
) -> Generator[tuple[int, Message | None], None, None]:
    """Each later number with its message, or with None if that is damaged, until `count` are intact.

    Topics in `skip` and numbers in `delivered` are left out.
    """
    query = f"""
        SELECT {PAYLOAD} FROM outbox JOIN messages USING (number)
        WHERE number > ? AND topic NOT IN ({", ".join("?" * len(skip))}) ORDER BY number"""
    with closing(db.execute(query, (after, *skip))) as rows:
        for row in (row for row in rows if row[0] not in delivered):
            message = Message.stored(row[0], row[2]) if any(intact([row])) else None
            yield row[0], message
            count -= message is not None
            if not count:
                return
