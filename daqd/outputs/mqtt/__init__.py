"""MQTT: the daemon's publisher, and short-lived clients for commands."""

from daqd.outputs.mqtt.clients import Subscription, probe, republish
from daqd.outputs.mqtt.publisher import Publisher

__all__ = ["Publisher", "Subscription", "probe", "republish"]
