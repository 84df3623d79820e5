"""Query text that stays text, and markup that becomes text."""

import html
import re

# A leading ! picks an engine or redirects, : a language, < a timeout; "-40" would exclude pages that say 40.
_COMMAND_SIGNS = re.compile(r"(?<!\S)(?:[!:<]|-(?=\d))+")
_BOOLEANS = re.compile(r"\b(AND|NOT|OR\s*$)\b")


def without_commands(text: str) -> str:
    """For keyword engines. Nothing in the result can steer the engine, or swallow a filter that follows it."""
    if text.count('"') % 2:
        text = text.replace('"', " ")
    return _BOOLEANS.sub(lambda word: word[0].lower(), " ".join(_COMMAND_SIGNS.sub("", text).split()))


def shortened(text: str, chars: int, words: int | None = None) -> str:
    """As many of the first words as a provider takes."""
    text = " ".join(text.split()[:words])
    return text if len(text) <= chars else text[: chars + 1].rsplit(" ", 1)[0][:chars]


def unmarked(snippet: str | None) -> str:
    """A snippet without its highlighting and entities."""
    return html.unescape(re.sub(r"</?(strong|span)\b[^<>]*>", "", snippet or ""))
