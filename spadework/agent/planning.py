"""From options to a plan."""

from spadework.agent.options import Options
from spadework.agent.plan import Plan
from spadework.agent.roles import Role, load_roles
from spadework.errors import InputError
from spadework.levels.level import Level
from spadework.levels.profiles import resolve
from spadework.models.catalog import HOW_TO_SET_A_MODEL, READER, check_name, is_configured, model_named
from spadework.models.local import TIME_STRETCH
from spadework.models.prices import tariff_for
from spadework.prompts import prompts_digest
from spadework.retrieval.library import Library, choose_provider
from spadework.settings import settings, user_path
from spadework.tools.registry import tools_by_name


def make_plan(options: Options, *, keyless_defaults: bool = False, dry_run: bool = False) -> Plan:
    """`keyless_defaults` allows the reader and Wikipedia when nothing is configured. A dry run needs no keys."""
    effort, level = resolve(options.effort or settings().effort)
    level = _with_options(level, options)
    chosen = options.model or settings().model
    level = _with_models(level, [chosen, *options.fallback_models] if chosen else [], keyless_defaults, dry_run)
    if "small_models" in options.overrides and level.models[0] != READER:
        level = level.changed({"small_models": options.overrides["small_models"] or level.models})
    if options.max_minutes is None and "max_minutes" not in options.overrides and level.models[0].startswith("local/"):
        level = level.changed({"max_minutes": level.max_minutes * TIME_STRETCH})
    if level.models[0] == READER and options.output_schema is not None:
        raise InputError(f"{READER} only quotes, so it cannot fill a schema. {HOW_TO_SET_A_MODEL}")
    prompts_digest(level.prompts)
    schema = _schema(options)
    roles = _roles(level, only_own_models=bool(chosen))
    for name in {*level.models, *level.small_models, *(role.model for role in roles.values())} - {"main", "small"}:
        _check_model(name, dry_run)
    searches = bool(level.max_steps and level.max_tool_calls and level.tools)
    search = choose_provider(options.search, options.corpus, keyless_defaults or dry_run) if searches else None
    library = Library.open(options.corpus, search, options.filters, need_key=not dry_run)
    plan = Plan(
        effort=effort,
        level=level.changed({"tools": _usable_tools(level, library, options) if searches else ()}),
        corpus=str(user_path(options.corpus).resolve()) if options.corpus else None,
        corpus_fingerprint=library.corpus.fingerprint if library.corpus else None,
        search=search,
        filters=options.filters,
        output_schema=schema,
        instructions=options.instructions,
        inline_skills=options.skills,
        skills_digest=None,
        roles=roles,
        conversation=options.conversation,
        private=options.private,
    )
    return plan.model_copy(update={"skills_digest": plan.current_skills_digest()})


def screening_model(named: str | None, *, dry_run: bool = False) -> str:
    """The model that was named or configured, else the default level's small one."""
    level = resolve(settings().effort)[1]
    names = [named or settings().model, *choose_models(level.small_models or level.models, dry_run=dry_run)]
    name = next(filter(None, names), None)
    if name is None and level.models[0].startswith("local/"):
        name = level.models[0]  # The check below says what it lacks.
    if name is None or name == READER:
        raise InputError(f"Screening needs a model that writes. {HOW_TO_SET_A_MODEL}")
    _check_model(name, dry_run)
    return name


def _check_model(name: str, dry_run: bool) -> None:
    check_name(name)
    tariff_for(name) if dry_run else model_named(name)


def choose_models(names: tuple[str, ...], *, dry_run: bool = False) -> list[str]:
    """Those whose key is set, in the level's order."""
    return [name for name in names if is_configured(name)] or (list(names[:1]) if dry_run else [])


def _with_options(level: Level, options: Options) -> Level:
    given = options.model_dump(include={"max_steps", "max_tool_calls", "max_minutes", "reasoning"}, exclude_none=True)
    small = {"small_models": ()} if "models" in options.overrides else {}
    level = level.changed(small | options.overrides | given)
    if unknown := [name for name in level.tools if name not in tools_by_name()]:
        raise InputError(f"Unknown tool: {unknown[0]}. The tools are {', '.join(tools_by_name())}")
    return level if options.max_cost is None else level.changed({"max_cost_usd": options.max_cost / level.shares})


def _with_models(level: Level, chosen: list[str], keyless_defaults: bool, dry_run: bool) -> Level:
    models = chosen or choose_models(level.models, dry_run=dry_run)
    if not models:
        if any(map(is_configured, ("openai/", "anthropic/"))) or level.models[0].startswith("local/"):
            model_named(level.models[0])  # The user has set up models, but not this level's: say what is missing.
        if not keyless_defaults:
            raise InputError(f"No model is configured. {HOW_TO_SET_A_MODEL}")
        models = [READER]
    if models[0] == READER:
        only_searches = {"tools": [tool for tool in level.tools if tool == "web_search"], "researchers": 1}
        return level.changed({"models": [READER], "small_models": [READER]} | only_searches)
    small = [] if chosen else choose_models(level.small_models, dry_run=dry_run)
    return level.changed({"models": models, "small_models": small or models})


def _schema(options: Options) -> dict[str, object] | None:
    if options.output_schema is None:
        return None
    from spadework.evidence.schema import load_schema

    return load_schema(options.output_schema)


def _roles(level: Level, *, only_own_models: bool) -> dict[str, Role]:
    if "spawn_agent" not in level.tools and level.researchers == 1:
        return {}
    roles = load_roles(level.prompts)
    if only_own_models:
        return {name: role.model_copy(update={"model": "main"}) for name, role in roles.items()}
    return roles


def _usable_tools(level: Level, library: Library, options: Options) -> list[str]:
    known = tools_by_name()
    names = [*level.tools, *(["load_skill"] if options.skills and level.models[0] != READER else [])]
    names += [tool.name for tool in known.values() if tool.comes_with in level.tools]
    return [name for name in dict.fromkeys(names) if known[name].works_with(library)]
