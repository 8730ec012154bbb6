"""The one comment on a pull request, through GitHub's REST API."""

import http.client
import json
import re
import urllib.error
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from verifygate.publish.block import MAX_TEXT, cut

_MOST_PAGES = 100
_SECONDS = 20


class NotPosted(Exception):
    """Why there is no comment. It never changes a verdict."""

    def __init__(self, why: str, status: int = 0) -> None:
        super().__init__(why)
        self.status = status


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would carry the token to wherever a redirect points."""

    def redirect_request(self, *args: Any, **kwargs: Any) -> None:
        return None


@dataclass(frozen=True)
class Api:
    url: str
    repository: str
    token: str

    def call(self, method: str, url: str, body: object = None) -> tuple[Any, str]:
        """The reply, and its Link header."""
        headers = {
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/json",
            "User-Agent": "verifygate",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        try:
            request = urllib.request.Request(url, json.dumps(body).encode() if body else None, headers, method=method)
            with urllib.request.build_opener(_NoRedirects).open(request, timeout=_SECONDS) as reply:
                return json.load(reply), reply.headers.get("Link", "")
        except urllib.error.HTTPError as error:
            error.close()
            hint = " The token may be read-only, as a fork's is, or lack `pull-requests: write`."
            raise NotPosted(f"GitHub answered {error.code}.{hint * (error.code in (403, 404))}", error.code) from error
        except (OSError, ValueError, http.client.HTTPException) as error:
            # Only the kind of error: the text of one about a header would quote the token.
            raise NotPosted(f"GitHub gave no usable answer ({type(error).__name__}).") from error

    def comments(self, number: int) -> Iterator[dict[str, Any]]:
        url = f"{self.url}/repos/{self.repository}/issues/{number}/comments?per_page=100"
        for _ in range(_MOST_PAGES):
            page, links = self.call("GET", url)
            if not isinstance(page, list):
                raise NotPosted("GitHub's answer was not a list of comments.")
            yield from (comment for comment in page if isinstance(comment, dict))
            if not (following := re.search(r'<([^>]*)>;\s*rel="next"', links)):
                return
            if not (url := following[1]).startswith(f"{self.url}/"):
                raise NotPosted("The next page of comments is on another server.")
        raise NotPosted(f"The pull request has more than {_MOST_PAGES} pages of comments.")

    def is_ours(self, comment: dict[str, Any]) -> bool:
        """Anybody can paste the mark. A job's token has no user of its own, and posts as a bot."""
        author = comment.get("user") or {}
        if author.get("type") == "Bot":
            return True
        try:
            me = self.call("GET", f"{self.url}/user")[0]
        except NotPosted as refusal:
            if refusal.status in (401, 403, 404):
                return False
            raise
        return isinstance(me, dict) and me.get("login") == author.get("login")


def post_comment(api: Api, number: int, markdown: str, key: str = "") -> None:
    """`key` tells apart the comments of several jobs on one pull request."""
    mark = f"<!-- verifygate:comment {re.sub(r'[^A-Za-z0-9_.]+', '_', key)[:100]} -->\n"
    body = {"body": mark + cut(markdown, MAX_TEXT - len(mark))}
    issues = f"{api.url}/repos/{api.repository}/issues"
    for comment in api.comments(number):
        if str(comment.get("body")).startswith(mark.strip()) and api.is_ours(comment):
            try:
                api.call("PATCH", f"{issues}/comments/{comment.get('id')}", body)
                return
            except NotPosted as refusal:
                if refusal.status != 404:  # deleted since it was listed
                    raise
    api.call("POST", f"{issues}/{number}/comments", body)
