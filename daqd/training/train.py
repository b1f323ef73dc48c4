"""From labelled records to a model."""

from os import PathLike

from daqd.models.recipe import Method, Preset, Search, make_recipe
from daqd.models.trained import Model
from daqd.training.dataset import Progress, Records, listed, load_dataset, no_progress


def train(
    records: Records,
    method: Method = "hhmm",
    preset: Preset = "default",
    *,
    root: str | PathLike[str] | None = None,
    features: str | None = None,
    select: Search | None = None,
    states: int | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Model:
    """Train on the path of a manifest, or on `Record`s. The options are those of `daqd train`."""
    recipe = make_recipe(method, preset, features, select, states, seed)
    dataset = load_dataset(listed(records, root), recipe, progress=progress)
    classes = {source.condition for source in dataset.sources}
    steps = progress(classes, "Training classes", len(classes))
    next(steps)
    try:
        return Model.fit(
            recipe, dataset.rate_hz, dataset.examples, dataset.sources, lambda: next(steps, None)
        )
    finally:
        list(steps)  # Ends the display before an error is printed.
