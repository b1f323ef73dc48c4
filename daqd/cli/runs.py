"""`daqd runs`."""

from daqd.cli.options import Config, Overrides, Simulate


def runs(config: Config = None, simulate: Simulate = False, overrides: Overrides = None) -> None:
    """List the stored runs."""
    from daqd.config.loading import load_settings
    from daqd.storage.run import list_runs

    for run in list_runs(load_settings(config, overrides, simulate).state_dir):
        print(run.name)
