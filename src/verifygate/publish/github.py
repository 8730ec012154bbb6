"""The step summary and the comment. Each returns what went wrong, if anything: neither may change a verdict."""

from collections.abc import Mapping
from pathlib import Path

from verifygate.errors import VerifygateError
from verifygate.publish.block import cut
from verifygate.publish.job import read_job

MAX_SUMMARY_BYTES = 1 << 20
_TOKENS = ("VERIFYGATE_TOKEN", "GITHUB_TOKEN", "GH_TOKEN")


def token_in(env: Mapping[str, str]) -> str:
    return next((env[name].strip() for name in _TOKENS if env.get(name)), "")


def write_summary(markdown: str, env: Mapping[str, str]) -> str:
    if not (name := env.get("GITHUB_STEP_SUMMARY")):
        return ""
    try:
        with Path(name).open("ab") as summary:
            # The limit is on the file, which the step may have written to already.
            text = b"\n" + cut(markdown, MAX_SUMMARY_BYTES - summary.tell() - 1).encode()
            if summary.tell() + len(text) > MAX_SUMMARY_BYTES:
                return "The step summary was not written: it is full."
            summary.write(text)
    except OSError as error:
        return f"The step summary was not written: {error.strerror}."
    return ""


def write_comment(markdown: str, env: Mapping[str, str]) -> str:
    from verifygate.publish.comment import Api, NotPosted, post_comment

    try:
        if not (number := read_job(env).pull_request):
            return ""
        if not (url := env.get("GITHUB_API_URL")) or not env.get("GITHUB_REPOSITORY") or not token_in(env):
            return "No comment was posted: that needs GITHUB_API_URL, GITHUB_REPOSITORY and GITHUB_TOKEN."
        api = Api(url.rstrip("/"), env["GITHUB_REPOSITORY"], token_in(env))
        post_comment(api, number, markdown, env.get("VERIFYGATE_COMMENT_KEY", ""))
    except (NotPosted, VerifygateError) as error:
        return f"No comment was posted: {error}"
    return ""
