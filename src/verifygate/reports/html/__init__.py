"""One self-contained page. It has no script: folding and filtering are the browser's own."""

from verifygate.reports.html.page import render_html

__all__ = ["render_html"]
