import json
from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spadework.errors import InputError
from spadework.orchestration.results import plain_task
from tests.orchestration.flows import run, work

pytestmark = pytest.mark.usefixtures("prefect_server")


@plain_task("identity", "identity")
def identity(value, other=None):
    return value, other


def checkpoint(key, value):
    return json.loads(run(lambda: work(key, "label", lambda: value)))


def test_a_result_is_reused_by_key_within_one_home(configure, tmp_path):
    assert [checkpoint("a", 1), checkpoint("a", 2), checkpoint("b", 3)] == [1, 1, 3]
    configure(SPADEWORK_HOME=tmp_path / "other")
    assert checkpoint("a", 4) == 4


def test_a_truncated_result_is_made_again(home):
    checkpoint("a", 1)
    path = home / "results" / "a"
    path.write_bytes(path.read_bytes()[:40])
    assert [checkpoint("a", 2), checkpoint("a", 3)] == [2, 2]


def test_any_json_comes_back_as_it_went_in():
    keys = iter(range(10_000))
    names = st.sampled_from(["__class__", "__exc_type__", "data"]) | st.text()

    @settings(max_examples=25)
    @given(st.dictionaries(names, st.just("builtins.int") | st.text() | st.integers(), max_size=3))
    def check(value):
        key = str(next(keys))
        work(key, "write", lambda: value)
        assert json.loads(work(key, "read", lambda: "run again")) == value

    run(check)


def test_a_mapped_failure_is_raised_as_it_is_and_not_stored():
    error = InputError("bad")

    def fail():
        raise error

    with pytest.raises(InputError) as raised:
        run(lambda: work.map(["a"], "label", fail).result())
    assert raised.value is error
    assert checkpoint("a", 1) == 1


def test_a_result_outlives_the_task_around_it():
    def outer():
        work("inner", "inner", lambda: 1)
        work.submit("submitted", "submitted", lambda: 1).result()
        raise ValueError

    with pytest.raises(ValueError):
        run(lambda: work("outer", "outer", outer))
    assert [checkpoint("inner", 2), checkpoint("submitted", 2)] == [1, 1]


def test_live_arguments_are_not_walked_or_copied():
    from prefect import unmapped

    @dataclass
    class Live:
        items: list

        def __getattribute__(self, name):
            assert name != "items", "walked"
            return super().__getattribute__(name)

    live, shared = [Live([])], [Live([])]

    def action():
        direct = identity(live)
        return direct, *identity.map([live], other=unmapped(shared)).result(), *identity.map([1], live[0]).result()

    direct, mapped, beside = run(action)
    assert direct[0] is live
    assert mapped[0] is live
    assert mapped[1] is shared
    assert beside[1] is live[0]


def test_machines_on_one_database_share_results(postgres, configure, tmp_path, home):
    checkpoint("a", "Ωμέγα")
    configure(SPADEWORK_HOME=tmp_path / "other")
    assert [checkpoint("a", 2), checkpoint("b", 3)] == ["Ωμέγα", 3]
    assert not (home / "results").exists()
