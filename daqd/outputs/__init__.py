"""What people and other programs see: MQTT, metrics, the live page, the report and exports."""
