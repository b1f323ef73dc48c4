"""The live page: a read-only view of the journal and the latest snapshot, and `/metrics`."""

from daqd.outputs.web.server import WebServer

__all__ = ["WebServer"]
