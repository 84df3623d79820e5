"""Taking one model turn, whatever gets in its way: a limit, a full window or a model that is down."""

import orjson

from spadework.agent.admission import admit, refuse_all, vet
from spadework.agent.compaction import CITED, Compacted, compact, condense
from spadework.agent.control import TimeUp
from spadework.agent.family import at_work, await_children, letter, short_name
from spadework.agent.limits import guidance, limit_reached, opening
from spadework.agent.state import Agent
from spadework.agent.turn import PlannedCall, Refusal, StopReason, Turn
from spadework.errors import AccountError, CallError, ContextOverflow, OverBudget
from spadework.journal.mail import inbox
from spadework.journal.results import save_result, saved_result
from spadework.models.catalog import model_named
from spadework.models.completion import complete, most_input_tokens
from spadework.models.messages import Reply, Request, UserTurn, text_of
from spadework.models.reader import quoted_answer
from spadework.tokens import count_tokens

LEAST_OUTPUT_TOKENS = 256
ANSWER_TOKENS = 500
THINKING_ANSWER_TOKENS = 2000
RESULTS_ALLOWANCE_TOKENS = 4000
MOST_HELD_BACK = 0.4
"""Of the cap. An answer that needs more is written from notes instead of the whole history."""
SMALLEST_WINDOW_TOKENS = 1000
FREE_NOTES_TOKENS = (4000, 1500, 500)
MOST_COMPLAINTS = 2
TOO_EARLY = "You answered before your agents had reported. Write the final answer again, from their reports."
NO_ANSWER = "Your last reply held no answer. Call no tools, and write the final answer now."


def take_turn(agent: Agent, key: str) -> str:
    """The agent's next `Turn`, as JSON."""
    if saved_result(key) is None:
        _Attempt(agent, key).run()
    return saved_result(key) or ""


class _Attempt:
    def __init__(self, agent: Agent, key: str) -> None:
        self.agent, self.key = agent, key
        first = (
            agent.models.index(agent.last.reply.model) if agent.last and agent.last.reply.model in agent.models else 0
        )
        self.model, *self.fallbacks = map(model_named, agent.models[first:])
        self.window_tokens = agent.last.window_tokens if agent.last else agent.control.wait(self.model.window_tokens())
        self.stop = limit_reached(agent)
        if self.stop:
            await_children(agent)
        self.mail = inbox(agent.run.run_id, agent.name, agent.read_upto)
        self.compacted: Compacted | None = None
        self.free_sizes = list(FREE_NOTES_TOKENS) if agent.history else []

    def run(self) -> None:
        agent = self.agent
        if agent.history and self._context_tokens() > agent.compact_at_tokens(self.window_tokens):
            self.compacted = compact(agent, self.key, self.window_tokens)
        while True:
            try:
                return self._ask()
            except (OverBudget, TimeUp) as error:
                if not self._make_do(error):
                    return self._quote()
            except ContextOverflow as error:
                self._shrink(error)
            except CallError as error:
                if isinstance(error, AccountError) or not self.fallbacks:
                    raise
                self.model, *self.fallbacks = self.fallbacks

    def _ask(self) -> None:
        agent, sent = self.agent, self._sent()
        request = self._request(sent)
        if not self.stop:
            answer_tokens = ANSWER_TOKENS if request.reasoning == "none" else THINKING_ANSWER_TOKENS
            input_tokens = most_input_tokens(request, self.model.name) + RESULTS_ALLOWANCE_TOKENS
            worst_nanos = self.model.tariff.worst_nanos(input_tokens, answer_tokens)
            agent.team.holdbacks[agent.name] = min(worst_nanos, int(agent.team.cap_nanos * MOST_HELD_BACK))
        account = agent.account(purpose="answer" if self.stop else "turn", step=agent.step + 1)
        rejected: list[str] = []
        call = complete(account, self.model, request, lambda reply: rejected.extend(self._save(sent, reply)))
        agent.control.wait(call, agent.deadline if self.stop else agent.work_deadline)
        if rejected:
            raise CallError(f"{self.model.name} gave no usable answer after {MOST_COMPLAINTS} repairs. {rejected[0]}")

    def _sent(self) -> UserTurn:
        agent = self.agent
        share = agent.compact_at_tokens(self.window_tokens) // (4 * len(self.mail) or 1)
        letters = [
            letter(mail.kind, short_name(mail.sender), condense(mail.text, agent.task, share)) for mail in self.mail
        ]
        if self.compacted:
            start = [self.compacted.text(agent, final=bool(self.stop))]
        else:
            start = [] if agent.history else [opening(agent)]
        text = "\n\n".join(filter(None, [*start, *letters, guidance(agent, self.stop)]))
        return UserTurn(text, () if self.compacted else agent.results)

    def _request(self, sent: UserTurn) -> Request:
        agent, level = self.agent, self.agent.run.plan.level
        fields = agent.fields if self.stop else None
        return Request(
            agent.system,
            [sent] if self.compacted else [*agent.history, sent],
            self._output_tokens(),
            min_output_tokens=LEAST_OUTPUT_TOKENS,
            tools=agent.specs,
            allow_tools=not self.stop,
            needs_evidence=not (agent.turns or CITED.search(agent.task)) and "web_search" in agent.tools,
            reasoning=level.reasoning,
            schema=fields.reply_schema(with_source=True) if fields else None,
            strict=bool(fields and fields.strict),
            question=agent.task,
            sources=lambda: agent.run.sources,
        )

    def _output_tokens(self) -> int:
        return min(self.agent.run.plan.level.max_output_tokens, self.window_tokens // 4)

    def _context_tokens(self) -> int:
        earlier = 0 if self.compacted else self.agent.history_tokens
        return self.agent.fixed_tokens + earlier + count_tokens(text_of(self._sent()))

    def _make_do(self, error: OverBudget | TimeUp) -> bool:
        """Go to the answer, or make the answer cheaper. False when nothing is left to try."""
        was_answering = self.stop is not None
        self.stop = StopReason.MAX_TIME if isinstance(error, TimeUp) else StopReason.MAX_COST
        if not was_answering:
            await_children(self.agent)
            self.mail = inbox(self.agent.run.run_id, self.agent.name, self.agent.read_upto)
            return True
        if isinstance(error, TimeUp) or not self.free_sizes:
            return False
        self.compacted = compact(self.agent, self.key, self.window_tokens, free_tokens=self.free_sizes.pop(0))
        return True

    def _shrink(self, error: ContextOverflow) -> None:
        """The real window is smaller than what was just refused."""
        self.window_tokens = int(min(self.window_tokens, self._context_tokens() + self._output_tokens()) * 0.7)
        if self.window_tokens < SMALLEST_WINDOW_TOKENS:
            raise CallError(f"The request does not fit the model's window or allowance, even compacted. {error}")
        if self.agent.history:
            self.compacted = compact(self.agent, self.key, self.window_tokens)

    def _quote(self) -> None:
        agent = self.agent
        if agent.fields:
            answer = orjson.dumps(dict.fromkeys(agent.fields.names)).decode()
        else:
            answer = quoted_answer(agent.task, agent.run.sources)
        turn = self._turn(self._sent(), Reply(answer))
        turn.answer, turn.quoted = answer, True
        save_result(self.key, agent.run.run_id, turn.model_dump_json())

    def _turn(self, sent: UserTurn, reply: Reply) -> Turn:
        return Turn(
            sent=sent,
            reply=reply,
            notes=self.compacted.notes if self.compacted else None,
            window_tokens=self.window_tokens,
            read_upto=self.mail[-1].position if self.mail else self.agent.read_upto,
            stop=self.stop,
            holdback_nanos=self.agent.team.holdbacks.get(self.agent.name, 0),
        )

    def _save(self, sent: UserTurn, reply: Reply) -> list[str]:
        """Save the turn. If its answer is unusable and may not be repaired again, return why instead."""
        agent, turn = self.agent, self._turn(sent, reply)
        planned = [] if self.stop else vet(agent, reply.tool_calls, set() if self.compacted else agent.done)
        if planned and not _answers_anyway(reply, planned):
            turn.calls, turn.took_step = planned, admit(agent, planned)
        else:
            turn.calls = refuse_all(reply.tool_calls)
            turn.complaint = self._complaint(reply)
            if turn.complaint is None:
                turn.answer = reply.text
                if reply.cut_off and self.stop is not StopReason.MAX_COST:
                    turn.stop = StopReason.MAX_COST if reply.squeezed else StopReason.MAX_OUTPUT_TOKENS
            elif agent.complaints >= MOST_COMPLAINTS:
                if agent.fields:
                    return [turn.complaint]
                turn.answer, turn.quoted, turn.complaint = quoted_answer(agent.task, agent.run.sources), True, None
        save_result(self.key, agent.run.run_id, turn.model_dump_json())
        return []

    def _complaint(self, reply: Reply) -> str | None:
        if not reply.text or (reply.tool_calls and not self.agent.fields and not CITED.search(reply.text)):
            return NO_ANSWER
        invented = any(int(number) not in self.agent.run.sources for number in CITED.findall(reply.text))
        if invented and at_work(self.agent.children.values()):  # Small models make up a report rather than wait.
            return TOO_EARLY
        if self.agent.fields:
            try:
                self.agent.fields.read(reply.text, {})
            except ValueError as error:
                return str(error)
        return None


def _answers_anyway(reply: Reply, planned: list[PlannedCall]) -> bool:
    """Small models write a cited answer, and out of habit repeat their last search beside it."""
    only_repeats = all(not call.items and Refusal.REPEATED in call.refusals for call in planned)
    return only_repeats and bool(CITED.search(reply.text))
