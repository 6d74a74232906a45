"""`spike new` and `spike prompt`: help with writing a template."""

import importlib.util
import keyword
import re
import shutil
from argparse import Namespace
from pathlib import Path

from pytest_spike.core.config import BatchConfig
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import printable
from pytest_spike.experiment import names, settings
from pytest_spike.gates.wording import builder_prompt
from pytest_spike.generators import one_shot
from pytest_spike.generators.agent.builder import opening
from pytest_spike.generators.agent.designer import design_request
from pytest_spike.generators.agent.workspace import TOOLS
from pytest_spike.generators.command import whole_task
from pytest_spike.genres import catalog
from pytest_spike.system.importing import project_root

_SAMPLE = Path(__file__).with_name("starter") / "template"


def new(options: Namespace) -> int:
    """Write a small template with two sample games, and say how to try it."""
    name = options.name.replace("-", "_")
    if not re.fullmatch(r"[^\W\d]\w{0,40}", name) or keyword.iskeyword(name):
        raise Refusal(f"{options.name!r} cannot name a Python module. Use letters, digits and _, such as my_game.")
    module = Path(f"{name}.py")
    folder = Path(f"{name}_files")
    for path in (module, folder):
        if path.exists():
            raise Refusal(f"{path} exists already. Choose another name, or move it away.")
    if importlib.util.find_spec(name) or name in ("snake", "metres", "Game", "Template"):
        raise Refusal(f"The name {name} is taken. Choose another, such as my_{name}.")

    shutil.copytree(_SAMPLE, folder, ignore=shutil.ignore_patterns("task.py.txt"))
    module.write_text((_SAMPLE / "task.py.txt").read_text("utf-8").replace("NAME", name), "utf-8")

    template = f"--template {name}:{name}"
    print(f"Wrote {module}, and {folder}/ with the prompt, a good game and a faulty one. Try:")
    print(f"  spike calibrate {template} --good {folder}/good --bad {folder}/bad")
    print(f"  spike prompt {template}")
    if not Path("spike_tests").is_dir():
        print("  spike init")
    print(f"  pytest spike_tests {template} --models demo --n 1 --min-pass-rate 0 --out=results/{name}.jsonl")
    return 0


def prompt(options: Namespace) -> int:
    """Print what a model is sent for one brief."""
    config = settings.load(options.spike_config, project_root())
    template = catalog.load(options.template or config.experiment.template, options.libraries)
    template = template.with_briefs(options.briefs)
    if options.prompts:
        template = template.with_prompt(options.prompts)
    wanted = []
    if options.variant:
        wanted.append(options.variant)
    brief, *_ = names.briefs(wanted, template, config).values()
    if options.runner_command:
        print(printable(whole_task(template, brief)))
        return 0

    if options.one_shot:
        request = one_shot.request(template, brief)
        print(printable(f"===== system =====\n{request.system}\n\n===== user =====\n{request.messages[0]}"))
        return 0

    stage = template.design
    files = dict(template.scaffold)
    messages: dict[str, str] = {}
    if stage and not options.no_design:
        messages |= {"design: system": stage.design_prompt(), "design: user": design_request(stage, brief.as_told)}
        files[stage.file] = b"(the model's own design)"
    max_tokens = options.max_tokens or BatchConfig().max_tokens
    max_iters = options.max_iters or BatchConfig().max_iters
    messages["build: system"] = builder_prompt(template, max_tokens=max_tokens, max_iters=max_iters)
    messages["build: user"] = opening(template, brief, files)
    messages["build: tools"] = "\n".join(f"{tool.name}: {tool.description}" for tool in TOOLS)

    for heading, text in messages.items():
        print(f"===== {heading} =====\n{printable(text)}\n")
    return 0
