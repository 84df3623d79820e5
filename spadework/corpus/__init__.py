"""Search over the user's own documents."""

from spadework.corpus.corpus import Corpus

__all__ = ["Corpus"]
