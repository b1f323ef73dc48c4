"""Trains and evaluates classifiers on labelled recordings.

- `record`, `manifest`, `time_ranges`, `labels`: labelled records, from files or from a stored run.
- `dataset`, `splits`: examples, and their division into training and test.
- `train`, `evaluation`: `train` and `evaluate`.
- `modelfile`: `save_model` and `load_model`.
"""
