"""`mini-agent demo`: which script each stage plays, and how it is shown."""

import argparse
from dataclasses import replace

from mini_agent.cli.stages import STAGES, run_v01, stage
from mini_agent.demo import contrast, crash, scenario
from mini_agent.settings import load
from mini_agent.terminal import running


def run(args: argparse.Namespace) -> int:
    earlier = max((name for name in STAGES if name < args.stage), default="")
    script = "v04" if args.stage == "v05" else args.stage
    script = f"{args.stage}-before" if args.before and args.stage != "v12" else script
    play = scenario.prepare(script, args.lang, args.workdir)
    is_scripted = not args.model
    args.workdir, args.model = play.folder, args.model or f"script:{play.script}"
    # The script is ours and known to be harmless. Any other model has to ask.
    settings = replace(load(args), yes=args.yes or is_scripted)
    settings = replace(settings, env=settings.without_postgres())
    if args.stage == "v12" and is_scripted:
        stage("v12")  # say now if its extra is missing
        status = crash.run("Before", earlier, play, settings)
        return status if args.before else crash.run("After", "v12", play, settings)
    if (earlier if args.before else args.stage) == "v01":
        return run_v01(settings, play.task, args.max_steps)
    if args.before:
        return contrast.run(f"Before: {earlier}", stage(earlier).build, settings, play, keep=False)
    if args.stage == "v05":
        from mini_agent.demo import phone

        return phone.run(play, settings, is_scripted)
    if args.stage == "v06":
        from mini_agent.demo import client

        running.announce(settings)
        return client.run(play, settings)
    if is_scripted and args.stage >= "v07":
        failing = scenario.prepare(f"{args.stage}-before", play.language, args.workdir)
        contrast.run(f"Before: {earlier}", stage(earlier).build, settings, failing, keep=False)
        return contrast.run(
            f"After: {args.stage}", stage(args.stage).build, settings, play, keep=True
        )
    agent = stage(args.stage).build(settings)
    if is_scripted:
        has_other_work = hasattr(agent.workspace, "sync") and agent.workspace.versions()
        agent.settings = replace(settings, sync=args.sync or not has_other_work)
        agent.ask = play.answer
    return running.converse(agent, play.task)
