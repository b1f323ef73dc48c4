"""Sends warnings and alarms to people, through Apprise.

- `collector`, `cursor`: finding new events, and storing what is still to be sent.
- `messages`: their wording.
- `dispatcher`, `urls`: when to send, and where to.
- `sender`, `apprise_process`: the child process, which alone imports Apprise.
"""
