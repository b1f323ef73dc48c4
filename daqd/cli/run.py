"""`daqd run`."""

from daqd.cli.options import Config, Overrides, Simulate


def run(config: Config = None, simulate: Simulate = False, overrides: Overrides = None) -> None:
    """Run the daemon: acquire, score, keep and publish until it is stopped.

    \b
    Examples:
      daqd run -c config.yaml
      daqd run --simulate --set simulator.speed=60 --set mqtt.host=null
    """
    from daqd.service.inbox import Inbox

    inbox = Inbox()
    inbox.catch_signals()

    from daqd.config.loading import load_settings

    settings = load_settings(config, overrides, simulate)

    from daqd.service.process import serve

    serve(settings, inbox)
