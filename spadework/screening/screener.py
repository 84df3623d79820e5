"""One text in, checked fields out: one model call, and one repair if the reply is invalid."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from spadework.documents import Document
from spadework.errors import CallError, ContextOverflow
from spadework.evidence.fields import FieldSet, FieldValue, InvalidReply
from spadework.keys import digest
from spadework.models.base import Model
from spadework.models.completion import complete
from spadework.models.messages import Reply, Request, UserTurn
from spadework.prompts import render
from spadework.spending.budget import Account
from spadework.text.passages import narrow
from spadework.tokens import count_tokens, estimate_tokens

TEXT_TOKENS = 3000
SMALLEST_TEXT_TOKENS = 100
REPLY_TOKENS = 200
REPLY_TOKENS_PER_FIELD = 150
REPLY_TOKENS_PER_LIST = 500
GAP = "\n[…]\n"


@dataclass(frozen=True, slots=True)
class Screened:
    fields: dict[str, FieldValue]
    cost_nanos: int

    @property
    def verified(self) -> bool:
        return all(field.verified for field in self.fields.values() if field.value is not None)

    @property
    def all_null(self) -> bool:
        return all(field.value is None for field in self.fields.values())


class Unscreenable(CallError):
    """The reply was invalid, and so was its repair."""

    def __init__(self, message: str, cost_nanos: int) -> None:
        super().__init__(message)
        self.cost_nanos = cost_nanos


class Screener:
    def __init__(
        self, instruction: str, schema: dict[str, Any], *, prompts: str = "v1", text_tokens: int = TEXT_TOKENS
    ) -> None:
        self.fields = FieldSet(schema)
        self.system = render(
            prompts, "screening", instruction=instruction, fields=self.fields.describe(with_source=False)
        )
        self.text_tokens = text_tokens
        self.output_tokens = REPLY_TOKENS + sum(
            REPLY_TOKENS_PER_LIST if "items" in field or "properties" in field else REPLY_TOKENS_PER_FIELD
            for field in schema["properties"].values()
        )
        self.key = digest(self.system, schema, text_tokens)
        """With the model's name and the text, all that decides a result."""
        self._queries = [*self.fields.queries(), instruction]
        self._reply_schema = self.fields.reply_schema(with_source=False)

    def request(self, text: str) -> Request:
        history = [UserTurn(text)]
        return Request(self.system, history, self.output_tokens, schema=self._reply_schema, strict=self.fields.strict)

    def narrowed(self, text: str, max_tokens: int) -> str:
        """A long text keeps its best passages for each field."""
        if count_tokens(text) <= max_tokens:
            return text
        return GAP.join(passage.text for passage in narrow(text, self._queries, max_tokens))

    async def screen(
        self,
        account: Account,
        model: Model,
        page: Document,
        on_settle: Callable[[Screened], None],
        on_cost: Callable[[int], None] = lambda nanos: None,
    ) -> Screened:
        """`on_settle` stores the result in the transaction that records its cost. `on_cost` hears of every reply."""
        room = await model.window_tokens() - estimate_tokens(self.system) - 3 * self.output_tokens
        max_tokens = min(self.text_tokens, max(room, SMALLEST_TEXT_TOKENS))
        while True:
            is_short = len(page.text.encode()) <= max_tokens * 2
            text = page.text if is_short else await asyncio.to_thread(self.narrowed, page.text, max_tokens)
            try:
                return await self._ask(account, model, self.request(text), page, on_settle, on_cost)
            except ContextOverflow:
                max_tokens = min(max_tokens, estimate_tokens(text)) // 2
                if max_tokens < SMALLEST_TEXT_TOKENS:
                    raise

    async def _ask(
        self,
        account: Account,
        model: Model,
        request: Request,
        page: Document,
        on_settle: Callable[[Screened], None],
        on_cost: Callable[[int], None],
    ) -> Screened:
        done: list[Screened] = []
        problem, cost_nanos = "", 0

        def read(reply: Reply) -> None:
            nonlocal problem, cost_nanos
            cost_nanos += reply.cost_nanos
            on_cost(reply.cost_nanos)
            try:
                done.append(Screened(self.fields.read(reply.text, {1: page}), cost_nanos))
            except InvalidReply as error:
                problem = str(error)
            else:
                on_settle(done[0])

        reply = await complete(account, model, request, read)
        if not done:
            history = [*request.history, replace(reply, text=reply.text or "(no reply)"), UserTurn(problem)]
            output_tokens = self.output_tokens * (4 if reply.cut_off else 1)
            await complete(account, model, replace(request, history=history, max_output_tokens=output_tokens), read)
        if not done:
            raise Unscreenable(f"The model's reply was invalid, and so was its repair: {problem}", cost_nanos)
        return done[0]
