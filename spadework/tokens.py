"""Token estimates, for sizing snippets and context. Bills use the provider's own counts."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

from spadework.settings import settings

ENCODING = "o200k_base"
CACHED_AS = "fb374d419588a4632f3f557e76b4b70aebbca790"
BYTES_PER_TOKEN = 4


def count_tokens(text: str) -> int:
    return _counter()(text)


def estimate_tokens(text: str) -> int:
    """A rough count that loads nothing."""
    return -(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN)


def vocabulary_is_cached() -> bool:
    folder = os.environ.get("TIKTOKEN_CACHE_DIR") or Path(tempfile.gettempdir(), "data-gym-cache")
    return Path(folder, CACHED_AS).exists()


@cache
def _counter() -> Callable[[str], int]:
    """No run waits for a download: without the vocabulary this process estimates, and the next one counts."""
    import tiktoken

    if vocabulary_is_cached():
        encode = tiktoken.get_encoding(ENCODING).encode_ordinary
        return lambda text: len(encode(text))

    def download() -> None:
        with contextlib.suppress(OSError, ValueError):
            tiktoken.get_encoding(ENCODING)

    if settings().download_vocabulary:
        threading.Thread(target=download, daemon=True).start()
    return estimate_tokens
