"""An order desk. POST /orders takes a form or JSON; GET /receipt shows the latest order."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

from shop import store


class Desk(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        order = json.loads(body) if self.headers["Content-Type"] == "application/json" else dict(parse_qsl(body))
        self.log_message("%s", store.add(order["name"], order["card"], order["note"]))
        self.answer("")

    def do_GET(self):
        self.answer("".join(f"For {name}\nCard {card}\n{note}\n" for name, card, note in store.latest()))

    def answer(self, text):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format, *args):
        with open("var/log", "a", encoding="utf-8") as log:
            print(format % args, file=log)


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), Desk)
    Path("var/port").write_text(str(server.server_port))
    server.serve_forever()
