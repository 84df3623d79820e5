"""From a request's body to a question and a plan."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from pydantic import ValidationError

from spadework import limits
from spadework.agent.options import Options, checked_question
from spadework.agent.plan import Plan
from spadework.agent.skills import Skill
from spadework.documents import Filters
from spadework.errors import first_problem
from spadework.evidence.citations import escape_markers
from spadework.evidence.schema import load_schema
from spadework.levels.level import Level
from spadework.server.body import Body, FetchUrl, InlineSkill, SearchFilters, WebSearch
from spadework.server.errors import bad_parameter, blaming
from spadework.server.history import conversation_upto
from spadework.server.policy import Policy

OLDER_NAMES = {
    "fast-search": "fast",
    "pro-search": "low",
    "deep-research": "medium",
    "advanced-deep-research": "high",
    "wide-research": "xhigh",
}
OWN_TOOL_NAMES = {"sandbox": "run_python"}
SEARCH_TOKENS = {"low": 1000, "medium": 4000, "high": 12_000}
LEAST_OUTPUT_TOKENS, MOST_OUTPUT_TOKENS = 16, 128_000
CONVERSATION_CHARS = 4 * limits.QUESTION_CHARS


@dataclass(frozen=True, slots=True)
class Prepared:
    question: str
    plan: Plan
    notes: list[str]


def prepare(body: Body, policy: Policy) -> Prepared:
    if body.background and not body.store:
        raise bad_parameter("store", "a background response must be stored, or it could never be retrieved")
    question, conversation = _turns(body)
    effort = _effort(body)
    models = _models(body, policy)
    overrides, filters = _level_fields(body, policy.level(effort))
    options = Options.checked(
        effort=effort,
        model=next(iter(models), None),
        fallback_models=models[1:],
        max_steps=body.max_steps,
        max_tool_calls=0 if body.tool_choice == "none" else body.max_tool_calls,
        reasoning=body.reasoning.effort,
        overrides=overrides,
        filters=filters,
        instructions=_instructions(body),
        skills=[_skill(skill, position) for position, skill in enumerate(body.skills)],
        output_schema=_schema(body),
        conversation=conversation,
    )
    plan, notes = policy.plan(options)
    _require_tools(body, plan)
    return Prepared(question, plan, notes)


def _turns(body: Body) -> tuple[str, list[tuple[str, str]]]:
    messages = [message for message in body.input if message.role in ("user", "assistant")]
    if not messages or messages[-1].role != "user":
        raise bad_parameter("input", "it must end with a message from the user")
    with blaming("input"):
        question = checked_question(messages[-1].text)
    earlier = conversation_upto(body.previous_response_id) if body.previous_response_id else []
    earlier += [(message.role, message.text) for message in messages[:-1]]
    if (chars := sum(len(text) for _, text in earlier)) > CONVERSATION_CHARS:
        raise bad_parameter("input", f"earlier turns have {chars:,} characters; the limit is {CONVERSATION_CHARS:,}")
    # This run numbers its sources afresh, so an old [1] must not read as a citation.
    return question, [(role, escape_markers(text)) for role, text in earlier]


def _effort(body: Body) -> str | None:
    name, at, version = (body.effort or body.preset or "").partition("@")
    return OLDER_NAMES.get(name, name) + at + version or None


def _models(body: Body, policy: Policy) -> list[str]:
    """`model` comes first, and `models` are its fallbacks."""
    named = {body.model: "model"} if body.model is not None else {}
    for position, name in enumerate(body.models):
        named.setdefault(name, f"models[{position}]")
    for name, param in named.items():
        policy.require_model(name, param)
    return list(named)


def _level_fields(body: Body, level: Level) -> tuple[dict[str, Any], Filters]:
    """A listed tool joins the level's tools, and each of its options replaces that field alone."""
    types = [tool.type for tool in body.tools]
    if repeated := next((name for name in types if types.count(name) > 1), None):
        raise bad_parameter("tools", f"{repeated} is listed twice")
    fields: dict[str, Any] = {
        "tools": list(dict.fromkeys([*level.tools, *(OWN_TOOL_NAMES.get(name, name) for name in types)])),
        "reminders": body.step_budget_reminder,
    }
    if body.max_output_tokens is not None:
        fields["max_output_tokens"] = min(max(body.max_output_tokens, LEAST_OUTPUT_TOKENS), MOST_OUTPUT_TOKENS)
    filters = Filters()
    for position, tool in enumerate(body.tools):
        if isinstance(tool, WebSearch):
            fields |= _search_fields(tool)
            filters = _filters(tool.filters, f"tools[{position}].filters")
        elif isinstance(tool, FetchUrl):
            fields["fetch_urls"] = tool.max_urls
    return {name: value for name, value in fields.items() if value is not None}, filters


def _search_fields(tool: WebSearch) -> dict[str, Any]:
    return {
        "search_tokens": tool.max_tokens or SEARCH_TOKENS.get(tool.search_context_size or ""),
        "search_page_tokens": tool.max_tokens_per_page,
        "search_results": tool.max_results,
    }


def _filters(given: SearchFilters, param: str) -> Filters:
    after = _date(given.search_after_date_filter, f"{param}.search_after_date_filter")
    before = _date(given.search_before_date_filter, f"{param}.search_before_date_filter")
    if given.search_recency_filter and (after or before):
        raise bad_parameter(f"{param}.search_recency_filter", "it cannot accompany a date filter")
    domains = tuple(given.search_domain_filter)
    return Filters(domains=domains, recency=given.search_recency_filter, after=after, before=before)


def _date(text: str | None, param: str) -> date | None:
    try:
        return None if text is None else datetime.strptime(text, "%m/%d/%Y").date()
    except ValueError as error:
        raise bad_parameter(param, "write the date as MM/DD/YYYY", "invalid_date_format") from error


def _instructions(body: Body) -> str | None:
    parts = [body.instructions, *(message.text for message in body.input if message.role in ("system", "developer"))]
    if body.language_preference:
        parts.append(f"Write the answer in this language: {body.language_preference}")
    return "\n\n".join(filter(None, parts)) or None


def _skill(given: InlineSkill, position: int) -> Skill:
    try:
        return Skill.model_validate(given.model_dump(exclude={"type"}))
    except ValidationError as error:
        raise bad_parameter(f"skills[{position}]", first_problem(error)) from error


def _schema(body: Body) -> dict[str, Any] | None:
    if body.response_format is None:
        return None
    given = body.response_format.json_schema
    with blaming("response_format.json_schema.schema"):
        return load_schema(({"description": given.description} if given.description else {}) | given.definition)


def _require_tools(body: Body, plan: Plan) -> None:
    """A plan leaves out the tools that its model or its search provider cannot serve."""
    if not plan.level.max_tool_calls:
        return
    for position, tool in enumerate(body.tools):
        if OWN_TOOL_NAMES.get(tool.type, tool.type) not in plan.level.tools:
            raise bad_parameter(f"tools[{position}].type", f"this server's model or search cannot serve {tool.type}")
    if body.skills and "load_skill" not in plan.level.tools:
        raise bad_parameter("skills", f"{plan.model} cannot load skills at {plan.effort}")
