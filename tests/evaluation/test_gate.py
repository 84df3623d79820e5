import random
from dataclasses import replace

import pytest

from benchmarks.tuning import Setting, best_of_equals, promotion_rate, sweep_figures
from spadework.errors import InputError
from spadework.evaluation.gate import decide
from spadework.evaluation.results import Scored, Status, summarise
from spadework.evaluation.statistics import chance_of_gain, share_interval
from spadework.evaluation.sweep import Trial, grid, race
from spadework.levels.profiles import resolve


def scored(marks, suite="a", cost=100):
    """1 is right, 0 wrong, e a failed run and j a failed judge."""
    statuses = {"e": Status.ERROR, "j": Status.JUDGE_ERROR}
    return [
        Scored(suite, f"{suite}{at}", float(mark == "1"), cost, statuses.get(mark, Status.OK), mark == "1")
        for at, mark in enumerate(marks)
    ]


def test_intervals_and_tests_give_the_textbook_figures():
    assert share_interval([1] * 7 + [0] * 3) == pytest.approx((0.3968, 0.8922), abs=1e-4)
    assert chance_of_gain([1] * 9 + [-1] + [0] * 50) == pytest.approx(11 / 1024)
    assert chance_of_gain([0.1, 0.2, 0.3, 0.4]) == pytest.approx(1 / 16, abs=0.015)


def test_repeats_that_always_agree_do_not_narrow_the_interval():
    once = scored("1111111000")
    thrice = summarise([replace(result, repeat=repeat) for repeat in range(3) for result in once])
    assert (thrice.total, thrice.accuracy_low) == (30, pytest.approx(summarise(once).accuracy_low))


def test_the_interval_covers_the_truth():
    draw = random.Random(1).random
    intervals = [share_interval([draw() < 0.8 for _ in range(30)]) for _ in range(500)]
    assert sum(low <= 0.8 <= high for low, high in intervals) >= 465


def test_failures_count_as_wrong():
    candidate = scored("11eeeeeeej")
    summary = summarise(candidate)
    assert (summary.accuracy, summary.errors, summary.judge_errors) == (0.2, 7, 1)
    assert not decide(scored("1111111000"), candidate).passed


def test_a_judge_that_fails_on_the_incumbent_promotes_nobody():
    assert decide(scored("0000000000"), scored("1111111111")).passed
    assert not decide(scored("jjjjjjjjjj"), scored("1111111111")).passed


def test_a_clear_loss_on_one_suite_vetoes_a_win():
    decision = decide(scored("0" * 40) + scored("1" * 6, "law"), scored("1" * 40) + scored("0" * 6, "law"))
    assert decision.overall.p_better < 0.001
    assert decision.reasons == ["It loses on law: -100.0 points on 6 questions"]


def test_a_dearer_candidate_never_passes():
    assert "costs more" in decide(scored("0" * 40), scored("1" * 40, cost=101)).reasons[0]


def test_the_gate_in_simulation():
    assert promotion_rate(Setting(0.5, 0.7), 300) <= 0.05
    assert promotion_rate(Setting(0.65, 0.85), 100, spread=0) >= 0.8
    assert promotion_rate(Setting(0.8, 1.25), 50) == 0
    held_out, seen = best_of_equals(40)
    assert held_out <= 0.05 < seen


def test_the_sweep_in_simulation():
    as_good, _, _, most_share = sweep_figures(40)
    assert as_good >= 0.9 and most_share <= 0.5


def test_a_race_of_settings_that_are_all_far_dearer_ends_early():
    trials = [Trial({"max_steps": steps}) for steps in (1, 2)]
    race(trials, scored("0" * 50), lambda _, start, stop: scored("1" * 50, cost=900)[start:stop])
    assert [len(trial.results) for trial in trials] == [10, 10]


def test_the_grid_starts_from_the_level_and_keeps_its_caps():
    level = resolve("low")[1]
    assert len(grid(level)) == 18 and grid(level)[0] == {}
    assert len(grid(level.changed({"models": ["local/m"]}))) == 6
    for vary, message in (({"max_cost_usd": [9]}, "cannot vary"), ({"stepz": [1]}, "stepz: unknown field")):
        with pytest.raises(InputError, match=message):
            grid(level, vary)
