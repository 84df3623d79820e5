"""A response on the wire: as one object, or as events.

Both are read from the journal, so a stream has the same events and numbers live, replayed and after a restart.
"""

import re
from typing import Any

import orjson

from spadework.agent.answer import Answer
from spadework.journal.events import Event, EventType, events_of
from spadework.journal.results import saved_result
from spadework.server.annotations import annotations
from spadework.server.store import Response
from spadework.server.usage import usage_of

Json = dict[str, Any]
SEARCHES = ("web_search", "people_search")
DELTA = re.compile(r".{1,80}\S*", re.DOTALL)
"""It ends at a space, so no marker is split."""


def opening(response: Response, status: str) -> Json:
    """The response before it has any output."""
    run, details = response.run, response.details
    return {
        "id": response.id,
        "object": "response",
        "created_at": int(run.started_at),
        "status": status,
        "model": run.model,
        "effort": run.effort,
        "preset": run.effort,
        "output": [],
        **details.model_dump(exclude={"notes"}),
        "spadework": {"run_id": run.run_id, "notes": details.notes},
    }


def whole(response: Response) -> Json:
    if not response.is_over:
        return opening(response, response.status)
    transcript = Transcript(response.run.run_id)
    transcript.read(response)
    assert transcript.final
    return transcript.final


class Transcript:
    def __init__(self, run_id: str) -> None:
        self.run_id = run_id
        self.final: Json | None = None
        self._items: list[Json] = []
        self._unread: list[Json] = []
        self._seq = 0
        self.count = 0

    def read(self, response: Response) -> list[Json]:
        """The events since the last call. `response` is read first: a run that is over has recorded them all."""
        if not self.count:
            self._emit(
                "created", response=opening(response, "queued" if response.details.background else "in_progress")
            )
            self._emit("in_progress", response=opening(response, "in_progress"))
        for event in events_of(self.run_id, self._seq):
            self._seq = event.seq
            self._progress(event)
        if response.is_over:
            self._finish(response)
        events, self._unread = self._unread, []
        return events

    def _progress(self, event: Event) -> None:
        data, tool = event.data, event.data.get("tool")
        match event.type:
            case EventType.TOOL_STARTED if tool in SEARCHES:
                self._emit("reasoning.search_queries", queries=data["items"])
            case EventType.TOOL_STARTED if tool == "fetch_url":
                self._emit("reasoning.fetch_url_queries", urls=data["items"])
            case EventType.TOOL_FINISHED if tool in SEARCHES:
                results = [passage | {"source": "web"} for passage in _shown(event)]
                self._emit("reasoning.search_results", results=results)
                self._add({"type": "search_results", "queries": data["items"], "results": results, **_errors(event)})
            case EventType.TOOL_FINISHED if tool == "fetch_url":
                contents = _shown(event)
                self._emit("reasoning.fetch_url_results", contents=contents)
                self._add({"type": "fetch_url_results", "contents": contents, **_errors(event)})
            case EventType.SKILL_LOADED:
                self._emit("skill.loaded", name=data["skill"])
                self._add({"type": "skill_loaded", "name": data["skill"]})
            case EventType.TOOL_STARTED if tool != "load_skill":
                self._emit("reasoning.started", thought=f"{event.agent}: {tool}")
            case EventType.TOOL_FINISHED if tool != "load_skill":
                self._emit("reasoning.stopped", thought=f"{event.agent}: {tool}")

    def _finish(self, response: Response) -> None:
        run, status = response.run, response.status
        final: Json = opening(response, status) | {"output": self._items, "usage": usage_of(run.run_id)}
        final["completed_at"] = int(run.finished_at or run.started_at)
        if answer := response.answer:
            self._message(answer, status)
            final["spadework"] |= answer.model_dump(
                mode="json", include={"stop_reason", "evidence", "citations", "fields", "table"}
            )
            final["spadework"]["notes"] = [*response.details.notes, *answer.notes]
        else:
            final["error"] = {"message": run.error or status, "type": status, "code": status}
        if status == "incomplete":
            final["incomplete_details"] = {"reason": "max_output_tokens"}
        self._emit(status, response=final, **({} if answer else {"error": final["error"]}))
        self.final = final

    def _message(self, answer: Answer, status: str) -> None:
        """The text is sent only now, because checking its citations can change it."""
        item_id, index = f"msg_{self.run_id}", len(self._items)
        item = {"type": "message", "id": item_id, "role": "assistant", "status": "in_progress", "content": []}
        place = {"item_id": item_id, "output_index": index, "content_index": 0}
        self._emit("output_item.added", item=item, output_index=index)
        for delta in DELTA.findall(answer.answer):
            self._emit("output_text.delta", delta=delta, **place)
        self._emit("output_text.done", text=answer.answer, **place)
        content = [{"type": "output_text", "text": answer.answer, "annotations": annotations(answer)}]
        self._items.append(item | {"status": status, "content": content})
        self._emit("output_item.done", item=self._items[-1], output_index=index)

    def _add(self, item: Json) -> None:
        for type in ("output_item.added", "output_item.done"):
            self._emit(type, item=item, output_index=len(self._items))
        self._items.append(item)

    def _emit(self, type: str, **fields: object) -> None:
        self._unread.append({"type": f"response.{type}", "sequence_number": self.count, **fields})
        self.count += 1


def _shown(event: Event) -> list[Json]:
    saved = event.data["shown"] and saved_result(event.data["shown"])
    return list(orjson.loads(saved)) if saved else []


def _errors(event: Event) -> Json:
    """So that a failed search does not look like one that found nothing."""
    return {"errors": event.data["errors"]} if event.data["errors"] else {}
