"""`daqd runs`."""

import json
import shutil
import sys
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from daqd.cli.options import Config, Json, Overrides, Report, Simulate, check_report
from daqd.cli.run_details import Remarks, Serial, checked_changes, set_details
from daqd.cli.terminal import table
from daqd.errors import InputError

if TYPE_CHECKING:
    from daqd.outputs.campaign.fit import CampaignFit
    from daqd.outputs.campaign.lives import Campaign


def runs(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[RUN]...", help="Names, or patterns such as 'lot-a-*'. [default: every run]"),
    ] = None,
    weibull: Annotated[
        bool, Option("--weibull", help="Fit the lives. With --json, print the fit in place of the runs.")
    ] = False,
    hours: Annotated[
        list[float] | None,
        Option(
            "--hours", metavar="N", help="Fit, and give the running bearing's odds of lasting N more hours."
        ),
    ] = None,
    report: Report = None,
    as_json: Json = False,
    as_csv: Annotated[bool, Option("--csv", help="Print the table as CSV, and nothing else.")] = False,
    outcome: Annotated[
        Literal["failed", "suspended", "excluded", "auto"] | None,
        Option("--outcome", help="Set how the run ended. No fit takes an excluded run."),
    ] = None,
    serial: Serial = None,
    remarks: Remarks = None,
    life_hours: Annotated[
        str | None, Option("--life-hours", metavar="H|auto", help="Set the life, where you know it better.")
    ] = None,
    config: Config = None,
    simulate: Simulate = False,
    overrides: Overrides = None,
) -> None:
    """Compare the bearings' lives, fit them, and set a run's outcome and details. The daemon need not run.

    \b
    Examples:
      daqd runs
      daqd runs --weibull --hours 48 --report campaign.html
      daqd runs bearing-16 --outcome failed --serial SN-0416 --remarks "Spall on the outer race"
      daqd runs 'lot-a-*' --csv > lives.csv
    """
    from daqd.config.loading import load_settings
    from daqd.outputs.campaign import wording
    from daqd.outputs.campaign.lives import read_campaign

    weibull = weibull or bool(hours)
    if as_csv and (as_json or weibull):
        raise InputError("--csv prints the table alone: leave out --json, --weibull and --hours")
    if not all(0 < more < 1e9 for more in hours or ()):
        raise InputError("--hours must be a number of hours above 0")
    check_report(report)
    state_dir = load_settings(config, overrides, simulate).state_dir
    if changes := checked_changes(outcome=outcome, serial=serial, remarks=remarks, life_hours=life_hours):
        if not names or len(names) > 1:
            raise InputError("name the one run to change, as in: daqd runs bearing-16 --outcome failed")
        set_details(names[0], changes, config, overrides, simulate)

    campaign, fit = read_campaign(state_dir, names or (), with_courses=bool(report)), None
    if not campaign.lives:
        nothing = f"{state_dir} holds no run yet: check state_dir, or add --simulate"
        if weibull or report:
            raise InputError(nothing)
        print(f"daqd: {nothing}", file=sys.stderr)
        return
    if weibull or report:
        from daqd.outputs.campaign.fit import fit_campaign

        fit = fit_campaign(campaign, hours or ())
    cautions = [*wording.cautions(campaign), *(fit.cautions if fit else ())]
    if as_csv:
        wording.write_csv(sys.stdout, campaign.lives)
    elif as_json and fit and weibull:
        print(json.dumps(fit.as_json() | {"cautions": cautions}))
    elif as_json:
        print(*(life.model_dump_json() for life in campaign.lives), sep="\n")
    else:
        print(*_text(campaign, fit), sep="\n")
    aside = sys.stderr if as_json or as_csv else sys.stdout
    for caution in cautions:
        print(f"\n{_wrapped(caution)}" if aside is sys.stdout else f"daqd: {caution}", file=aside)
    if report and fit:
        from daqd.outputs.campaign.report import write_campaign_report

        write_campaign_report(report, campaign, fit)
        print("\n" * (aside is sys.stdout) + f"The report is in {report}.", file=aside)


def _text(campaign: "Campaign", fit: "CampaignFit | None") -> Iterable[str]:
    from daqd.outputs.campaign import wording

    rows = wording.table_cells(campaign.lives)
    yield from (f"{label}.\n" for label in wording.source_labels(campaign.lives))
    yield from table(list(rows[0]), [list(row.values()) for row in rows], wording.NUMBER_COLUMNS)
    yield wording.legend(campaign.lives)
    if fit:
        yield f"\n{_wrapped(fit.conclusion())}"
        if estimates := fit.table():
            yield from ["", *table(estimates[0], estimates[1:], estimates[0][1:], indent=2)]
        if odds := fit.odds_sentence():
            yield f"\n{_wrapped(odds)}"


def _wrapped(text: str) -> str:
    width = min(shutil.get_terminal_size().columns, 110)
    return textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)
