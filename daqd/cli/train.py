"""`daqd train`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from daqd.cli.recipe_options import Manifest, with_training_options
from daqd.cli.terminal import table

if TYPE_CHECKING:
    from daqd.models.trained import Model


@with_training_options
def train(
    manifest: Manifest,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    **options: Any,
) -> None:
    """Train a model that names faults, from labelled records.

    Example: daqd train records.csv --method hhmm --output rig.model
    """
    from daqd.outputs.destination import MODEL, check_destination

    check_destination(output, MODEL, [manifest])

    from daqd.training.modelfile import save_model
    from daqd.training.train import train

    model = train(manifest, **options)
    save_model(model, output)
    recipe = f"{model.recipe.method}, {model.recipe.preset} preset"
    print(f"Wrote {output}: {recipe}, at {model.rate_hz:g} Hz.", *_summary(model), sep="\n")


def _summary(model: "Model") -> Iterator[str]:
    from daqd.models.hierarchy import Hierarchy, Layer

    if faster := sum(source.rate_hz > model.rate_hz for source in model.sources):
        yield f"{faster} of {len(model.sources)} records were sampled faster, and were resampled."
    rows = []
    for condition in model.classes:
        own = [source for source in model.sources if source.condition == condition]
        bearings = {each.bearing_id for each in own}
        seconds = sum(each.samples / each.rate_hz for each in own)
        rows.append([str(condition), str(len(own)), str(len(bearings)), f"{seconds:.1f}"])
    columns = ["Records", "Bearings", "Seconds"]
    yield from ["", *table(["Class", *columns], rows, right=columns), ""]
    if isinstance(hierarchy := model.recogniser, Hierarchy):
        below = {f"Severity of {fault}": layer for fault, layer in hierarchy.severities.items()}
        for title, layer in {"Fault": hierarchy.faults, **below}.items():
            if isinstance(layer, Layer):
                used = "all" if layer.features == model.recipe.names else ", ".join(layer.features)
                best = ", ".join(f"{name} {share:.0%}" for name, share in list(layer.ranking.items())[:3])
                yield f"{title}: {len(layer.codebook)} symbols; features {used}; best alone {best}."
    rpm = model.signatures.rpm
    for fault, signature in model.signatures.faults.items():
        rate = f"{60 * signature.rate_hz / rpm:.2f} per turn" if rpm else f"{signature.rate_hz:.0f} Hz"
        yield f"Impacts at {rate} mark {fault}, also on other bearings of this type."
    yield "Run `daqd evaluate` on the manifest to see how it fares on bearings that it has not seen."
