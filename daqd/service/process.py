"""The daemon as a process: its log, its locks and its exit."""

import faulthandler
import logging
import os

from daqd.acquisition.lock import hold_rig
from daqd.config.settings import Settings
from daqd.errors import DaqdError
from daqd.service.folder import hold_folder
from daqd.service.inbox import Inbox
from daqd.service.memory import tune_allocator
from daqd.service.systemd import start_logging

log = logging.getLogger(__name__)

INTERNAL_ERROR = 70


def serve(settings: Settings, inbox: Inbox) -> None:
    """Run the daemon, then end the process."""
    tune_allocator()
    # The thread that makes a gRPC call then waits on the socket itself. Handing each reply over from gRPC's
    # own threads costs about a fifth of the daemon's CPU time. gRPC ignores a name that it does not know.
    os.environ.setdefault("GRPC_EXPERIMENTS", "-event_engine_client")
    faulthandler.enable()  # The watchdog's SIGABRT then logs where every thread stands.
    start_logging()
    code = 0
    try:
        with hold_folder(settings.state_dir), hold_rig(settings):
            from daqd.service.commands import Commands  # NumPy must load after the allocator is tuned.
            from daqd.service.daemon import Daemon

            Daemon(settings, inbox, lambda daemon: Commands(daemon).handle).run()
    except DaqdError as error:
        log.error("%s", error)
        code = error.exit_code
    except Exception:
        log.exception("Stopping after an internal error. Please report it with these lines")
        code = INTERNAL_ERROR
    # All is stored and closed. A thread stuck in a driver or in the compiler must not hold up the exit.
    logging.shutdown()
    os._exit(code)
