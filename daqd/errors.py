"""Errors that a user can act on. The command prints their message and exits with their code (sysexits.h)."""


class DaqdError(Exception):
    """Something that daqd cannot do. The message names the cause and, where there is one, the remedy."""

    exit_code = 1


class InputError(DaqdError, ValueError):
    """A file, an option or an array that cannot be used."""

    exit_code = 65


class UnavailableError(DaqdError):
    """A driver, a device or a daemon that is not there, or that another process holds."""

    exit_code = 69


class ConfigError(DaqdError):
    """Settings that must be corrected before daqd can run. systemd does not restart the daemon after it."""

    exit_code = 78
