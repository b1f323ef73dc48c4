"""What people and other programs see.

- `mqtt`, `homeassistant`, `metrics`, `notify`: MQTT, Home Assistant, Prometheus and notifications.
- `web`, `report`, `export`, `campaign`: the page, the reports, exported files and the comparison of runs.
- `summary`, `latest`, `words`: a run's summary, its current results, and shared wording.
- `trends`, `process_trends`, `spectrogram`, `buckets`, `traces`: data thinned for plots.
- `destination`: safe writing of output files.
"""
