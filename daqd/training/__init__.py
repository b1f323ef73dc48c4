"""Training and evaluating classifiers from a manifest of labelled recordings."""
