"""The model watch: notice a new model, tune it against a level, and test it."""

from collections.abc import Iterator
from dataclasses import dataclass

from spadework.agent.control import Control
from spadework.agent.options import Options
from spadework.errors import AccountError, CallError, InputError, OverBudget, TransientError
from spadework.evaluation import watching
from spadework.evaluation.promotion import check_promotable
from spadework.evaluation.question_sets import Source
from spadework.evaluation.records import Setup, Sweep
from spadework.evaluation.sweep import Vary
from spadework.evaluation.tuning import ADJUSTMENTS
from spadework.evaluation.watching import Seen, Sighting
from spadework.flows.bench import Bench, Terms, open_bench
from spadework.flows.evaluation import promote_flow, tune_flow
from spadework.keys import digest
from spadework.models.prices import tariff_for

SETTLED = ("uncallable", "lost", "passed", "promoted")
"""After any other outcome, the next run looks at the model again."""


@dataclass(frozen=True)
class Watch:
    source: Source
    options: Options
    grader: str | None
    judge: str | None
    vary: Vary
    promote: bool

    def run(self, terms: Terms, control: Control) -> list[Sighting]:
        providers, name = watching.configured_providers(), self._setup().effort.partition("@")[0]
        key = f"{name}-{digest(sorted(self.source.files))[:12]}"
        with watching.watching(key) as seen, open_bench("watch", f"Watch {name}", key, terms, control) as bench:
            sightings = []
            for provider in providers:
                for sighting in self._look(provider, seen, bench):
                    control.notify(f"{sighting.subject}: {sighting.outcome}. {sighting.detail}")
                    sightings.append(sighting)
            bench.unfinished = False  # Every run has its own cap. Only one that died is resumed.
        return sightings

    def _setup(self) -> Setup:
        """Made afresh for each model, since a promotion changes the incumbent."""
        return Setup.checked(self.source, self.options, self.grader, self.judge)

    def _look(self, provider: str, seen: Seen, bench: Bench) -> Iterator[Sighting]:
        try:
            listed = bench.control.wait(watching.list_models(provider))
        except CallError as error:
            yield Sighting(subject=provider, outcome="unreachable", detail=str(error))
            return
        if provider not in seen.models:
            seen.add(provider, listed)
            yield Sighting(subject=provider, outcome="recorded", detail=f"{len(listed)} listed")
        for model in sorted(set(listed) - set(seen.models[provider])):
            sighting = self._consider(model, bench)
            if sighting.outcome in SETTLED:
                seen.add(provider, [model])
            yield sighting

    def _consider(self, model: str, bench: Bench) -> Sighting:
        try:
            tariff_for(model)
        except InputError as error:
            return Sighting(subject=model, outcome="unpriced", detail=str(error))
        try:
            if refusal := self._refusal(model, bench):
                return Sighting(subject=model, outcome="uncallable", detail=refusal)
            setup = self._setup()
            if self.promote:
                check_promotable(setup.effort, model)
            parameters = {"tuner": setup.tuner(model, self.vary), "adjustments": ADJUSTMENTS, "report": None}
            return self._test(bench.run(tune_flow, f"{model} for {setup.effort}", setup=setup, **parameters), bench)
        except OverBudget:
            return Sighting(subject=model, outcome="postponed", detail="The cap was reached; the next run goes on")
        except CallError as error:
            return Sighting(subject=model, outcome="postponed", detail=str(error))

    def _refusal(self, model: str, bench: Bench) -> str | None:
        try:
            bench.control.wait(watching.probe(bench.account("probe"), model))
        except (AccountError, TransientError):
            raise
        except CallError as error:
            return str(error)
        return None

    def _test(self, sweep: Sweep, bench: Bench) -> Sighting:
        found = {"subject": sweep.model, "sweep_id": sweep.sweep_id}
        if sweep.fields is None:
            if sweep.capped:
                raise OverBudget
            if sweep.comparison.errors > sweep.comparison.questions / 2:
                raise CallError("Most of its runs failed")
            return Sighting(**found, outcome="lost", detail="No setting beat the level at its cost or less")
        promotion = bench.run(promote_flow, sweep.model, sweep=sweep, apply=self.promote)
        if promotion.promoted:
            return Sighting(**found, outcome="promoted", detail=promotion.promoted)
        if promotion.decision.passed:
            return Sighting(**found, outcome="passed", detail=f"`spadework promote {sweep.sweep_id}` adopts it")
        return Sighting(**found, outcome="lost", detail=". ".join(promotion.decision.reasons))
