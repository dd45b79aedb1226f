"""`mini-agent demo`: which script each stage plays, and how it is shown."""

import argparse
import json
import os
from dataclasses import replace

from mini_agent.cli.first_stage import run_v01
from mini_agent.cli.stages import SHELLS, STAGES, stage
from mini_agent.demo import contrast, crash, samples, scenario
from mini_agent.demo.scenario import Play
from mini_agent.person import keyboard
from mini_agent.person.language import voice
from mini_agent.settings import Settings, load
from mini_agent.terminal import running


def run(args: argparse.Namespace) -> int:
    language = running.settings_for(argparse.Namespace(lang=args.lang)).lang or None
    if voice.language == "zh":  # perhaps by the locale alone
        language = "zh"
    play = scenario.prepare(_script_name(args), language, args.workdir)
    is_scripted, voice.chosen = not args.model, play.language
    if args.recorded and is_scripted:  # the recording ends where its run did, at a limit or not
        args.max_steps = args.max_steps or len(json.loads(play.script.read_bytes())["replies"])
    if args.stage == "v14":  # one agent needs more steps than the default
        args.max_steps = args.max_steps or 60
    args.workdir, args.model = play.folder, args.model or f"script:{play.script}"
    # The script is ours and known to be harmless. Any other model has to ask.
    settings = replace(load(args), yes=args.yes or is_scripted, lang=play.language)
    settings = replace(settings, env=settings.without_postgres(AGENT_LANG=play.language))
    earlier = max((name for name in STAGES if name < args.stage and name != "v12"), default="")
    if args.lab or args.recorded:
        keyboard.say(f"The files are in {os.path.relpath(play.folder)}")
    if args.stage == "v12" and is_scripted and not settings.json:
        stage("v12")  # say now if its extra is missing
        status = crash.run("Before", earlier, play, settings)
        return status if args.before else crash.run("After", "v12", play, settings)
    if (earlier if args.before else args.stage) == "v01":
        keyboard.say(f"Task: {play.task}")
        return run_v01(settings, play.task, args.max_steps)
    if args.before:
        return contrast.run(f"Before: {earlier}", stage(earlier).build, settings, play, keep=False)
    if args.stage in SHELLS:
        return _through_a_shell(args.stage, play, settings, is_scripted)
    if is_scripted and args.stage >= "v07" and args.stage != "v12":
        failing = scenario.prepare(f"{args.stage}-before", play.language, args.workdir)
        contrast.run(f"Before: {earlier}", stage(earlier).build, settings, failing, keep=False)
        after = stage(args.stage).build
        return contrast.run(f"After: {args.stage}", after, settings, play, keep=True)
    if args.lab and args.stage == "v04":
        from mini_agent.demo.llama_cloud import StandIn

        keyboard.say(
            "LlamaCloud is played by a stand-in on this computer. Its SDK is the real one."
        )
        settings = replace(settings, parser="cloud", env={**settings.env, **StandIn().env})
    agent = stage(args.stage).build(settings)
    if is_scripted:
        agent.settings = replace(settings, sync=args.sync or not args.lab)
        agent.ask = play.answer
    return running.converse(agent, play.task)


def _script_name(args: argparse.Namespace) -> str:
    if args.lab or args.recorded:
        return f"{args.stage}-{'lab' if args.lab else 'recorded'}"
    if args.before and args.stage != "v12":
        return f"{args.stage}-before"
    return "v04" if args.stage == "v05" else str(args.stage)


def _through_a_shell(name: str, play: Play, settings: Settings, is_scripted: bool) -> int:
    if settings.json:  # a shell prints no events, so these are those of the agent behind it
        workbook = samples.LANGUAGES[play.language].workbook
        uploads = {f"downloads/{workbook}": (play.folder / workbook).read_bytes()}
        title, build = f"v04, behind {name}", stage("v04").build
        return contrast.run(title, build, settings, play, False, uploads if name == "v06" else {})
    if name == "v05":
        from mini_agent.demo import phone

        return phone.run(play, settings, is_scripted)
    from mini_agent.demo import client

    running.announce(settings)
    return client.run(play, settings)
