import json

from support import act, events_of, finish, observations

from v07_planning import STALE_AFTER


def plan(*states):
    return act("plan", items=[{"text": f"Part {n}", "state": s} for n, s in enumerate(states, 1)])


def test_finishing_with_open_items_is_sent_back_once_in_each_task(build, model):
    agent = build("v07")
    for _ in range(2):
        model.will(plan("done", "todo"), finish())
        events = events_of(agent)
        assert [each["is_error"] for each in observations(events)] == [False, True]
        assert events[-1]["reason"] == "done" and events[-1]["answer"].endswith("done: Part 2")
    model.will(finish())
    assert events_of(agent)[-1]["answer"] == "All done."


def test_a_stale_plan_is_recalled(build, model):
    steps = [act("glob", pattern=str(n)) for n in range(STALE_AFTER + 1)]
    model.will(plan("doing"), *steps, plan("dropped"), finish())
    recalled = ["[>] Part 1" in each["text"] for each in observations(events_of(build("v07")))]
    assert recalled == [False] * STALE_AFTER + [True, False, False]


def test_the_console_shows_the_plan(shell, model):
    model.will(plan("done", "dropped"), finish())
    assert "plan [x] Part 1" in shell.run("v07", "Go").stdout


def test_the_fullest_agent_has_every_tool_and_a_simple_task_is_one_call(shell, model):
    assert shell.run("cli", "Hello").returncode == 0 and len(model.requests) == 1
    prompt = json.dumps(model.requests[0]["messages"])
    assert all(name in prompt for name in ("plan(", "remember:", "query("))
