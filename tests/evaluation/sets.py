"""Invented question sets."""

import base64
import hashlib
import json
from itertools import count, cycle, islice
from pathlib import Path

from spadework.evaluation.questions import Question


def browsecomp(answers):
    def hidden(text):
        pad = cycle(hashlib.sha256(b"canary-1").digest())
        return base64.b64encode(bytes(a ^ b for a, b in zip(text.encode(), pad, strict=False))).decode()

    return "problem,answer,canary\n" + "".join(f"{hidden(q)},{hidden(a)},canary-1\n" for q, a in answers.items())


def write_set(texts, name="set.jsonl"):
    Path(name).write_text("".join(json.dumps({"question": text, "answers": ["1869"]}) + "\n" for text in texts))
    return name


def half(size, *, held_out):
    texts = (f"When did canal {number} open?" for number in count())
    return list(islice((text for text in texts if Question("", "", text).held_out == held_out), size))
