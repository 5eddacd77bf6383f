"""Stands for a hub or a tracker. It writes its port to the file `port`, and prints each request."""

import http.server
from pathlib import Path


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    do_POST = do_PUT = do_GET


server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
Path("port.partial").write_text(str(server.server_port))
Path("port.partial").rename("port")
server.serve_forever()
