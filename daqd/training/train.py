"""From labelled records to a model."""

from typing import Unpack

from daqd.models.recipe import Method, Preset
from daqd.models.trained import Model
from daqd.training.dataset import Records, TrainingOptions, no_progress, training_set


def train(
    records: Records, method: Method = "hhmm", preset: Preset = "default", **options: Unpack[TrainingOptions]
) -> Model:
    """Train on the path of a manifest, or on `Record`s.

    The keywords are the options of `daqd train`: `root`, `unit`, `features`, `select`, `states` and `seed`.
    """
    dataset = training_set(records, method, preset, **options)
    classes = {source.condition for source in dataset.sources}
    steps = options.get("progress", no_progress)(classes, "Training classes", len(classes))
    next(steps)
    try:
        return Model.fit(
            dataset.recipe, dataset.rate_hz, dataset.examples, dataset.sources, lambda: next(steps, None)
        )
    finally:
        list(steps)  # Ends the display before an error is printed.
