"""Child agents: starting them, their reports, and waiting for them."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import wait
from contextlib import suppress

from spadework.agent.control import Cancelled
from spadework.agent.state import Agent
from spadework.errors import AccountError, CallError
from spadework.journal.events import EventType
from spadework.journal.mail import MailKind, failures, inbox, post

POLL_S = 0.05


def short_name(name: str) -> str:
    return name.rpartition("/")[2]


def letter(kind: MailKind, sender: str, text: str) -> str:
    return f'<{kind} from="{sender}">\n{text}\n</{kind}>'


def send(sender: Agent, recipient: Agent, key: str, kind: MailKind, text: str) -> None:
    post(sender.run.run_id, key, sender.name, recipient.name, kind, text)


def is_closed(child: Agent) -> bool:
    """Cancelled or failed, in this process or before a resume."""
    cancelled = any(mail.kind is MailKind.CANCEL for mail in inbox(child.run.run_id, child.name, 0))
    return cancelled or child.name in failures(child.run.run_id)


def set_to_work(child: Agent) -> None:
    """Start its thread, unless it is running and will see its mail anyway."""
    with child.lock:
        if child.work is None and not is_closed(child) and _has_work(child):
            child.work = child.run.subflows.start_agent(child, lambda loop: _serve(child, loop))


def cancel(child: Agent) -> None:
    assert child.parent
    send(child.parent, child, f"cancel {child.name}", MailKind.CANCEL, "")
    child.control.stop(Cancelled(f"{child.name} was cancelled"))


def dismiss_children(agent: Agent) -> None:
    """An agent that has answered leaves nobody spending."""
    for child in at_work(agent.children.values()):
        cancel(child)
    join(agent.children.values())


def join(agents: Iterable[Agent]) -> None:
    wait([work for agent in agents if (work := agent.work)])


def at_work(children: Iterable[Agent]) -> list[Agent]:
    return [child for child in children if child.work is not None]


def await_children(agent: Agent) -> None:
    """Before a forced answer: the children are under the same limits, and their findings are paid for."""
    wait_until(agent, lambda: not at_work(agent.children.values()), agent.work_deadline)


def wait_until(agent: Agent, condition: Callable[[], bool], deadline: float) -> None:
    while not condition() and time.monotonic() < deadline:
        agent.control.check()
        time.sleep(POLL_S)


def status(child: Agent) -> str:
    if child.work is not None:
        return f"working, {child.steps} steps so far"
    if error := failures(child.run.run_id).get(child.name):
        return f"failed: {error}"
    return "cancelled" if is_closed(child) else "finished"


def _has_work(child: Agent) -> bool:
    return child.last is None or bool(inbox(child.run.run_id, child.name, child.read_upto))


def _serve(child: Agent, loop: Callable[[], None]) -> None:
    """Do the task, then each follow-up that has arrived."""
    assert child.parent
    try:
        while True:
            child.steps = child.complaints = 0
            loop()
            assert child.last and child.last.answer
            send(child, child.parent, f"report {child.name} {child.turns}", MailKind.REPORT, child.last.answer)
            with child.lock:
                if not _has_work(child):
                    child.work = None
                    return
    except BaseException as error:
        with suppress(Exception):
            _fail(child, child.parent, error)
        with child.lock:
            child.work = None


def _fail(child: Agent, parent: Agent, error: BaseException) -> None:
    """A failed call costs only this child. Anything else, such as a bad key, stops the run."""
    if parent.control.reason or isinstance(error, Cancelled):
        return
    if isinstance(error, CallError) and not isinstance(error, AccountError):
        send(child, parent, f"failure {child.name}", MailKind.FAILURE, str(error))
        child.emit(EventType.AGENT_FINISHED, error=str(error))
    else:
        child.run.control.stop(error)
