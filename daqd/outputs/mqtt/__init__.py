"""MQTT: the daemon's publisher, and short-lived clients for commands.

- `publisher`: the daemon's thread, which connects and reconnects.
- `session`, `retained`, `limits`: what is sent over one connection, and how fast.
- `link`: the connection itself.
- `clients`: `probe`, `republish` and `Subscription`.
"""

from daqd.outputs.mqtt.clients import Subscription, probe, republish
from daqd.outputs.mqtt.publisher import Publisher

__all__ = ["Publisher", "Subscription", "probe", "republish"]
