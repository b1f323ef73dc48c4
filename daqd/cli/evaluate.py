"""`daqd evaluate`."""

import json
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from daqd.cli.options import Json, Model
from daqd.cli.recipe_options import Manifest, with_training_options
from daqd.cli.terminal import table
from daqd.errors import InputError

if TYPE_CHECKING:
    from daqd.training.evaluation import Confusion, Evaluation

_SPLITS = {
    "bearing": (
        "Split by bearing: each is tested by a model that never saw it.",
        "one bearing only, or no second class to train on. --split random gives an optimistic figure",
    ),
    "random": (
        "Random split, as in the papers. OPTIMISTIC: the same bearings and records are on both sides,\n"
        "so this says little about a new bearing.",
        "too short to be on both sides. Try a smaller --seconds",
    ),
    "model": (
        "Split by bearing: only bearings and records that the model was not trained on are tested.",
        "the model was trained on all its bearings, or does not know the class",
    ),
}
"""What each split means, and why it may leave a class untested."""


@with_training_options
def evaluate(
    manifest: Manifest,
    split: Annotated[
        Literal["bearing", "random"],
        Option("--split", help="Keep each bearing on one side, or train on a random 60% (optimistic)."),
    ] = "bearing",
    repeats: Annotated[int, Option("--repeats", metavar="N", max=1000, help="Number of random splits.")] = 10,
    seconds: Annotated[float, Option("--seconds", metavar="S", help="Length of the pieces judged.")] = 1.0,
    model: Model = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Measure how well a method, or a trained model, names faults on bearings that it has not seen.

    Example: daqd evaluate records.csv --method chmm
    """
    from daqd.training.evaluation import evaluate, evaluate_model
    from daqd.training.modelfile import load_model

    method, preset = options["method"], options["preset"]
    if model is None:
        evaluation = evaluate(manifest, split=split, repeats=repeats, piece_s=seconds, **options)
    elif split == "random" or preset == "paper" or any(map(options.get, ("features", "select", "states"))):
        raise InputError("--model tests a model as it is: leave out the options that shape its training")
    else:
        trained = load_model(model)
        method, preset = trained.recipe.method, trained.recipe.preset
        evaluation = evaluate_model(trained, manifest, piece_s=seconds, **options)
    if as_json:
        print(json.dumps({"method": method, "preset": preset, **_summary(evaluation)}))
        return
    meaning, reason = _SPLITS["model" if model else split]
    print(
        f"{method}, {preset} preset, on pieces of {evaluation.piece_s:.3g} s that share no sample.\n{meaning}"
    )
    print(*_tables("Fault", evaluation.faults, reason), sep="\n")
    if evaluation.conditions.classes != evaluation.faults.classes:
        print(*_tables("Fault and severity", evaluation.conditions, reason), sep="\n")


def _summary(evaluation: "Evaluation") -> dict[str, Any]:
    def level(confusion: "Confusion") -> dict[str, Any]:
        counts = confusion.counts.items()
        return {
            "overall": confusion.score()._asdict() if counts else None,
            "classes": {name: confusion.score(name)._asdict() for name in confusion.tested},
            "confusion": {name: {a: n for (t, a), n in counts if t == name} for name in confusion.tested},
            "not_testable": confusion.untestable,
        }

    head = {
        "split": evaluation.split,
        "optimistic": evaluation.split == "random",
        "piece_s": evaluation.piece_s,
    }
    return {**head, "fault": level(evaluation.faults), "severity": level(evaluation.conditions)}


def _tables(title: str, confusion: "Confusion", reason: str) -> Iterator[str]:
    if tested := confusion.tested:
        scores = [*((name, confusion.score(name)) for name in tested), ("All", confusion.score())]
        rows = [
            [name, str(pieces), *(f"{share:.1%}" for share in shares)] for name, (pieces, *shares) in scores
        ]
        columns = ["Pieces", "Accuracy", "Wrong", "Unclear"]
        yield from ["", *table([title, *columns], rows, right=columns)]
        answers = list(dict.fromkeys([*tested, *sorted(answer for _, answer in confusion.counts)]))
        rows = [[name, *(str(confusion.counts[name, answer]) for answer in answers)] for name in tested]
        yield from ["", *table(["Confusion: true \\ named", *answers], rows, right=answers)]
    if confusion.untestable:
        names = ", ".join("healthy (none)" if name == "none" else name for name in confusion.untestable)
        yield "\n" + textwrap.fill(f"{title}, not testable this way: {names}. Cause: {reason}.", 100)
