"""The campaign report: one printable HTML file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from daqd.outputs.campaign import plots, wording
from daqd.outputs.campaign.fit import CampaignFit
from daqd.outputs.campaign.lives import Campaign
from daqd.outputs.report.document import embedded, plot_style, write_document


def write_campaign_report(path: Path, campaign: Campaign, fit: CampaignFit) -> None:
    """The campaign must have been read with its courses."""
    shown = [
        life for life in campaign.lives if life.outcome != "excluded" and life.source in (fit.source, None)
    ]
    courses = [
        (life, seen.course) for life in shown if (seen := campaign.measured.get(life.run)) and seen.course
    ]
    with plot_style():
        weibull = _both_widths(partial(plots.weibull_figure, fit.hours, fit.lives)) if fit.hours else None
        trends = _both_widths(partial(plots.trends_figure, courses)) if courses else None
    measured = campaign.measured.values()
    settings = {
        "rig": sorted({seen.rig for seen in measured}),
        "bearing": sorted({name for seen in measured for name in seen.bearings}),
        "load": sorted({load for seen in measured for load in seen.loads}),
    }
    write_document(
        path,
        "campaign.html",
        settings,
        rigs=settings["rig"],
        sources=wording.source_labels(campaign.lives),
        fit=fit,
        cautions=[*wording.cautions(campaign), *fit.cautions],
        weibull=weibull,
        trends=trends,
        rows=wording.table_cells(campaign.lives),
        number_columns=wording.NUMBER_COLUMNS,
        legend=wording.legend(campaign.lives),
        aids=None,
    )


def _both_widths(draw: Callable[[bool], Figure]) -> dict[str, str]:
    return {"wide": embedded(draw(False)), "narrow": embedded(draw(True))}
