"""Settings of the link to the MQTT broker."""

from daqd.config.section import Section


class MqttSettings(Section):
    pass
