"""How Spadework names itself to the sites that it reads."""

from importlib.metadata import version

from spadework.settings import settings

ROBOT_NAME = "Spadework"


def contact() -> str | None:
    """The operator's URL or email address, if they gave one."""
    return " ".join((settings().contact or "").split()) or None


def user_agent() -> str:
    return f"{ROBOT_NAME}/{version('spadework')} ({contact() or 'self-hosted research agent'})"
