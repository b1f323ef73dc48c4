"""Warnings and alarms for people, through Apprise. Only `apprise_process` imports that library."""
