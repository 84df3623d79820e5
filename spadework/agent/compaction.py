"""Replacing a long history with notes. The request, the loaded skills and the source numbers always stay."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from spadework.agent.control import TimeUp
from spadework.agent.limits import opening
from spadework.agent.state import Agent
from spadework.documents import Document
from spadework.errors import AccountError, CallError, ContextOverflow, OverBudget
from spadework.journal.results import save_result, saved_result
from spadework.models.completion import complete
from spadework.models.messages import Request, UserTurn, text_of
from spadework.text.passages import best_passages, snippets
from spadework.tokens import count_tokens

MOST_NOTES_TOKENS = 3000
MOST_INDEX_TOKENS = 1500
LEAST_ROOM_TOKENS = 300
HEADED_BLOCK = re.compile(r"(\[\d+\] [^\n]*)\n(.*)", re.DOTALL)
CITED = re.compile(r"\[(\d{1,6})\]")


@dataclass(frozen=True, slots=True)
class Compacted:
    notes: str
    index: str
    latest: str

    def text(self, agent: Agent, *, final: bool) -> str:
        return agent.prompt(
            "compacted",
            opening=opening(agent),
            skills={path: agent.skill_tree.disclosed(path) for path in agent.skills},
            count=agent.compactions + 1,
            notes=self.notes,
            index=self.index,
            latest=self.latest,
            final=final,
        )


def compact(agent: Agent, key: str, window_tokens: int, *, free_tokens: int | None = None) -> Compacted:
    """With `free_tokens`, the ranker alone writes notes of about that size: there is no money for more."""
    fixed = agent.fixed_tokens + count_tokens(Compacted("", "", "").text(agent, final=False))
    room = free_tokens or max(agent.compact_at_tokens(window_tokens) - fixed, LEAST_ROOM_TOKENS)
    notes_tokens = min(room // 3, MOST_NOTES_TOKENS)
    transcript = "\n\n".join(text_of(message) for message in agent.history[1:])
    if agent.compactions:
        transcript = f"{text_of(agent.history[0]).rpartition(agent.notes)[2]}\n\n{transcript}"
    summary = None if free_tokens else _summarise(agent, key, transcript, notes_tokens, window_tokens)
    notes = summary or _ranked_notes(agent, transcript, notes_tokens)
    latest = condense("\n\n".join(result.text for result in agent.results), agent.task, room // 3)
    return Compacted(notes, _index(agent, notes, min(room // 8, MOST_INDEX_TOKENS)), latest)


def condense(text: str, task: str, max_tokens: int) -> str:
    """The passages that matter most, each still under its source's heading."""
    if count_tokens(text) <= max_tokens:
        return text
    blocks = [HEADED_BLOCK.fullmatch(block) or ("", "", block) for block in text.split("\n\n") if block.strip()]
    documents = [Document(url="", title="", text=block[2]) for block in blocks]
    chosen = zip(blocks, snippets(documents, task, max_tokens * 2 // 3), strict=True)
    best_first = sorted((pair for pair in chosen if pair[1]), key=lambda pair: -max(part.score for part in pair[1]))
    texts = ("\n".join(filter(None, [block[1], *(part.text for part in parts)])) for block, parts in best_first)
    return "\n\n".join(_within(texts, max_tokens))


def _summarise(agent: Agent, key: str, transcript: str, notes_tokens: int, window_tokens: int) -> str | None:
    key = f"{key}:notes:{window_tokens}"
    if (saved := saved_result(key)) is not None:
        return saved
    model = agent.small_model
    window = min(agent.control.wait(model.window_tokens()), window_tokens)
    head = f"Question: {_cut(agent.task, window // 10)}\n\nEarlier notes:\n{_cut(agent.notes, window // 5) or 'none'}"
    room = int(window * 0.7) - notes_tokens - count_tokens(head)
    system = agent.prompt("summary", words=notes_tokens * 2 // 3)
    account = agent.account(purpose="summary", step=agent.step + 1)
    while room >= LEAST_ROOM_TOKENS:
        text = f"{head}\n\nTranscript:\n{condense(transcript, agent.task, room)}"
        request = Request(system, [UserTurn(text)], notes_tokens)
        try:
            return agent.wait(
                complete(account, model, request, lambda done: save_result(key, account.run_id, done.text))
            ).text
        except ContextOverflow:
            room //= 2
        except AccountError:
            raise
        except (CallError, OverBudget, TimeUp):
            break
    return None


def _ranked_notes(agent: Agent, transcript: str, max_tokens: int) -> str:
    earlier = condense(agent.notes, agent.task, max_tokens // 2)
    return f"{earlier}\n\n{condense(transcript, agent.task, max_tokens - count_tokens(earlier))}".strip()


def _index(agent: Agent, notes: str, max_tokens: int) -> str:
    """The sources that the notes cite, then the others that this agent saw, oldest first."""
    sources = agent.run.sources
    mentioned = CITED.findall(" ".join([notes, *map(text_of, agent.history)]))
    ids = [source_id for source_id in dict.fromkeys(map(int, mentioned)) if source_id in sources]
    return "\n".join(_within(map(sources.heading, ids), max_tokens))


def _cut(text: str, max_tokens: int) -> str:
    return " ".join(passage.text for passage in best_passages(text, "", max_tokens))


def _within(texts: Iterable[str], max_tokens: int) -> Iterable[str]:
    for text in texts:
        if (max_tokens := max_tokens - count_tokens(text) - 1) < 0:
            return
        yield text
