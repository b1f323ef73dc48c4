"""Settings: immutable, validated values.

- `settings`: `Settings`, the whole of `config.yaml`.
- `analysis`, `archive`, `channels`, `mqtt`, `ni`, `notify`, `replay`, `simulator`, `trip`, `web`: its
  sections.
- `section`: their base class.
- `document`, `loading`, `checks`: reading the YAML, validating it, and the rules that span several settings.
- `places`: the state folder and the files in it.
- `writing`: the commented file that `daqd init` writes.
"""
