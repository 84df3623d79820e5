"""Text as the Prefect server can take it."""

MAX_NAME_CHARS = 200


def sendable(text: str, max_chars: int) -> str:
    """Cut short, and without NULs or lone surrogates, which a model's JSON can hold and a database cannot."""
    return text[:max_chars].encode(errors="replace").decode().replace("\0", "")
