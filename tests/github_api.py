"""A loopback server for the issue-comment endpoints of GitHub's REST API."""

import contextlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

BOT = {"login": "github-actions[bot]", "type": "Bot"}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def do_GET(self):
        hub, url = self.server, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}").get("body", "")
        hub.calls.append(self.command)
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        user = {"login": "dev", "type": "User"} if token == "personal" else BOT
        if hub.canned:
            return self.reply(*hub.canned[:2], **hub.canned[2])
        if token not in ("write", "read", "personal"):
            return self.reply(401, {"message": "Bad credentials"})
        if url.path == "/user" and token == "personal":
            return self.reply(200, user)
        if url.path == "/user" or (token == "read" and self.command != "GET"):
            return self.reply(403, {"message": "Resource not accessible by integration"})
        if len(body) > 65_536:
            return self.reply(422, {"message": "Validation Failed"})
        if self.command == "PATCH" and (one := re.fullmatch(r"/repos/acme/shop/issues/comments/(\d+)", url.path)):
            hub.comments[int(one[1])]["body"] = body
            return self.reply(200, hub.comments[int(one[1])])
        if url.path != "/repos/acme/shop/issues/7/comments":
            return self.reply(404, {"message": "Not Found"})
        if self.command == "POST":
            return self.reply(201, hub.add(body, user))
        query = {name: int(values[0]) for name, values in parse_qs(url.query).items()}
        size, page = min(query.get("per_page", 30), 100), query.get("page", 1)
        links = [f'<{hub.url}{url.path}?per_page={size}&page=1>; rel="first"']
        if page * size < len(hub.comments):
            links.append(f'<{hub.url}{url.path}?per_page={size}&page={page + 1}>; rel="next"')
        return self.reply(200, hub.comments[(page - 1) * size : page * size], Link=", ".join(links))

    do_POST = do_PATCH = do_GET


class Hub(HTTPServer):
    """Its tokens are `write`, `read` and `personal`. `canned` is (status, body, headers), to answer every call."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.comments, self.calls, self.canned = [], [], None

    def add(self, body, user):
        self.comments.append({"id": len(self.comments), "body": body, "user": user})
        return self.comments[-1]

    def environment(self, folder, title="Add a fee", body=None):
        """What a runner sets for a pull request against the branch `base`."""
        event = {"pull_request": {"number": 7, "title": title, "body": body, "base": {"ref": "base"}}}
        (folder / "event.json").write_text(json.dumps(event))
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.url,
            "GITHUB_BASE_REF": "base",
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_REF": "refs/pull/7/merge",
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_STEP_SUMMARY": str(folder / "summary.md"),
        }


@contextlib.contextmanager
def serving():
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
