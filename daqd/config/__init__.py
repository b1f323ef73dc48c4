"""Settings: immutable, validated values, one module per section of `config.yaml`."""
