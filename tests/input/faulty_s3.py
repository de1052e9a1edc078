"""Just enough of S3, on loopback, for the keys and the failures that SeaweedFS cannot produce."""

import re
import ssl
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote
from xml.sax.saxutils import escape

MESSAGES = {"InvalidObjectState": "The operation is not valid for the object's storage class"}


class Handler(BaseHTTPRequestHandler):
    """Serves `server.objects` as one bucket. `server.fault(method, key)` may give an error."""

    def do_GET(self):
        path, _, query = self.path.partition("?")
        key = unquote("/".join(path.split("/")[2:]))
        if fault := self.server.fault(self.command, key):
            self.fail(*fault)
        elif not key:
            self.answer(200, self.listing(dict(parse_qsl(query))).encode())
        elif key not in self.server.objects:
            self.fail(404, "NoSuchKey")
        elif wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            self.answer(206, self.server.objects[key][int(wanted[1]) : int(wanted[2]) + 1])
        else:
            self.answer(200, self.server.objects[key])

    def do_HEAD(self):
        self.do_GET()

    def listing(self, query):
        prefix, entries = query.get("prefix", ""), {}
        for key, content in sorted(self.server.objects.items()):
            name, slash, _ = key.removeprefix(prefix).partition("/")
            if not key.startswith(prefix):
                continue
            if slash and query.get("delimiter"):
                folder = escape(f"{prefix}{name}/")
                entries[folder] = f"<CommonPrefixes><Prefix>{folder}</Prefix></CommonPrefixes>"
            else:
                entries[key] = (
                    f"<Contents><Key>{escape(key)}</Key><Size>{len(content)}</Size>"
                    "<LastModified>2026-03-02T00:00:00.000Z</LastModified></Contents>"
                )
        found = "".join(entries.values())
        return f"<ListBucketResult><KeyCount>{len(entries)}</KeyCount>{found}</ListBucketResult>"

    def fail(self, status, code):
        body = f"<Error><Code>{code}</Code><Message>{MESSAGES.get(code, '')}</Message></Error>"
        self.answer(status, body.encode())

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{zlib.crc32(body)}"')
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serve(certificate=None):
    """Yields the server, whose address is its `endpoint`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.objects, server.fault = {}, lambda method, key: None
        server.endpoint = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
