"""What the operator allows. The API server and the MCP server plan every request through this."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from spadework.agent.options import Options
from spadework.agent.plan import Plan
from spadework.agent.planning import make_plan
from spadework.levels.level import Level
from spadework.levels.profiles import level_names, releases, resolve
from spadework.models.catalog import is_configured, model_named
from spadework.server.errors import bad_parameter, blaming
from spadework.settings import settings
from spadework.spending.money import format_usd


@dataclass(frozen=True, kw_only=True)
class Policy:
    max_cost: float
    effort: str | None = None
    model: str | None = None
    other_models: tuple[str, ...] = ()
    """Names, or patterns such as `openai/*`, that a request may choose too."""
    corpus: Path | None = None
    search: str | None = None
    max_steps: int | None = None
    max_tool_calls: int | None = None
    max_minutes: float | None = None

    def check_caps(self) -> None:
        Options.checked(
            max_cost=self.max_cost,
            max_steps=self.max_steps,
            max_tool_calls=self.max_tool_calls,
            max_minutes=self.max_minutes,
        )

    def check(self) -> Plan:
        """Fail now if a request with no options would, and return its plan."""
        self.check_caps()
        for name in self._named_models():
            model_named(name)
        return self.plan(Options())[0]

    def level(self, effort: str | None) -> Level:
        with blaming("effort"):
            return resolve(effort or self.effort or settings().effort)[1]

    def models(self) -> list[str]:
        """The operator's model or, without one, those of the levels whose key is set. Then any others by name."""
        if own := self.model or settings().model:
            return list(dict.fromkeys([own, *self._named_models()]))
        levels = [resolve(release.effort)[1] for name in level_names() for release in releases(name)]
        listed = [name for level in levels for name in (*level.models, *level.small_models) if is_configured(name)]
        return list(dict.fromkeys([*listed, *self._named_models()]))

    def require_model(self, name: str, param: str = "model") -> None:
        offered = [*self.models(), *self.other_models]
        if name not in offered and not any(fnmatchcase(name, pattern) for pattern in self.other_models):
            choices = ", ".join(dict.fromkeys(offered))
            raise bad_parameter(param, f"this server does not offer {name[:100]}; it offers {choices}", "invalid_model")
        with blaming(param, "invalid_model"):
            model_named(name)

    def plan(self, options: Options) -> tuple[Plan, list[str]]:
        """The plan, and a note for each cap that it is held to. Where to search is never the request's choice."""
        defaults = {"effort": options.effort or self.effort, "model": options.model or self.model}
        return self.held(
            make_plan(options.model_copy(update=defaults | {"corpus": self.corpus, "search": self.search}))
        )

    def held(self, plan: Plan) -> tuple[Plan, list[str]]:
        level, notes = plan.level, []
        if level.total_cost_usd > self.max_cost:
            notes.append(
                f"Held to this server's cap of {format_usd(self.max_cost)} a request (--max-cost); "
                f"{plan.effort} would allow {format_usd(level.total_cost_usd)}."
            )
            level = level.changed({"max_cost_usd": self.max_cost / level.shares})
        for name in ("max_steps", "max_tool_calls", "max_minutes"):
            cap, wanted = getattr(self, name), getattr(level, name)
            if cap is not None and wanted > cap:
                notes.append(f"Held to this server's --{name.replace('_', '-')} of {cap:g}, in place of {wanted:g}.")
                level = level.changed({name: cap})
        return plan.model_copy(update={"level": level}), notes

    def _named_models(self) -> list[str]:
        return [name for name in self.other_models if "*" not in name]
