"""A real mail server and a webhook on loopback. Each is down until it is entered."""

import json
import threading
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.broker import free_port

SECRET = "s3cret-token"


class MailServer:
    """It refuses the recipient `nobody`."""

    def __init__(self):
        self.port, self.mails = free_port(), []
        self.url = self.url_to(f"{SECRET}@example.org")

    def url_to(self, recipients):
        return f"mailto://127.0.0.1:{self.port}?from=daqd@example.org&to={recipients}"

    @property
    def messages(self):
        """Without the line ends that SMTP requires."""
        return [(mail["Subject"], "\n".join(mail.get_content().splitlines())) for mail in self.mails]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return f"550 {address} is unknown"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def __enter__(self):
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port, server_hostname="localhost")
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()


class Webhook:
    """It answers with `status`. With None it never answers."""

    def __init__(self, status=200):
        self.port, self.status, self.posts, self.attempts = free_port(), status, [], 0
        self.url = f"json://user:{SECRET}@127.0.0.1:{self.port}/{SECRET}"

    @property
    def messages(self):
        return [(post["title"], post["message"]) for post in self.posts]

    def __enter__(self):
        hook, self._closing = self, threading.Event()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                post = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status, hook.attempts = hook.status, hook.attempts + 1
                if status is None:
                    hook._closing.wait()
                    return
                if status == 200:
                    hook.posts.append(post)
                self.send_response(status, SECRET)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.02,))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._thread.join()
        self._server.server_close()
