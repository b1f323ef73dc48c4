"""`daqd notify`."""

from contextlib import closing
from typing import Annotated

from typer import Option

from daqd.cli.options import Config, Overrides, Simulate
from daqd.errors import ConfigError, UnavailableError


def notify(
    test: Annotated[bool, Option("--test", help="Send a test message to each URL.")] = False,
    config: Config = None,
    simulate: Simulate = False,
    overrides: Overrides = None,
) -> None:
    """Check the URLs for notifications, or send a test message to each. It needs no running daemon.

    \b
    Examples:
      daqd notify --test
      daqd notify --test --set notify.urls_file=/etc/daqd/notify-urls
    """
    from daqd.config.loading import load_settings
    from daqd.outputs.notify.messages import compose, trial_notice
    from daqd.outputs.notify.sender import Sender
    from daqd.outputs.notify.urls import read_urls

    settings = load_settings(config, overrides, simulate)
    path = settings.notify.urls_path
    if path is None:
        raise ConfigError(
            "notify.urls_file is not set. If the service gets its URLs as a systemd credential, "
            "name that file with --set notify.urls_file=FILE"
        )
    urls = read_urls(path)
    message = compose([trial_notice(settings.rig, settings.source)]) if test else None
    problems: dict[str, str | None] = {}
    with closing(Sender()) as sender:
        for url in urls.values():
            sender.submit(url, message)
        while sender.busy:
            problems |= {reply.url: reply.problem for reply in sender.replies(1.0)}
    success = "the test message was accepted" if test else "the URL is well formed. --test sends a message"
    for line, url in urls.items():
        print(f"Line {line}: " + (f"FAILED: {problems[url]}" if problems[url] else success))
    if failed := sum(map(bool, problems.values())):
        raise UnavailableError(f"{failed} of the {len(urls)} URLs in {path} failed")
