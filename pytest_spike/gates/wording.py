"""What a builder is told: a template's prompt, with what is checked and what is in the folder."""

from pathlib import Path

from pytest_spike.gates.parts import Prompts
from pytest_spike.gates.template import Template

_LISTED_FILES = 100
_LIBRARY_BYTES = 100_000


def _rendered(name: str, **values: object) -> str:
    import jinja2  # only now, since a dry run needs no prompt

    text = Path(__file__).with_name("prompts").joinpath(name).read_text("utf-8")
    return str(jinja2.Template(text, undefined=jinja2.StrictUndefined, trim_blocks=True).render(**values)).strip()


def _libraries(template: Template) -> str:
    addresses = template.libraries and template.libraries.offered()
    if not addresses:
        return ""
    return "\n\n" + _rendered("libraries.md", addresses=addresses)


def task_prompt(template: Template) -> str:
    """The task, for any builder."""
    if isinstance(template.own.prompt, Prompts):
        return template.prompt + _libraries(template)
    added = _rendered(
        "task.md",
        template=template,
        checks=[gate.checks[0] for gate in template.gates if gate.is_plain],
        files=sorted(template.scaffold.items()),
        listed=_LISTED_FILES,
        longest=_LIBRARY_BYTES,
    )
    return "\n\n".join(filter(None, [template.prompt, added])) + _libraries(template)


def builder_prompt(template: Template, *, max_tokens: int, max_iters: int) -> str:
    """The built-in builder's system prompt."""
    if isinstance(template.own.prompt, Prompts):
        return template.own.prompt.for_builder(max_tokens=max_tokens, max_iters=max_iters) + _libraries(template)
    return f"{task_prompt(template)}\n\n{_rendered('how_to_work.md', max_tokens=max_tokens, max_iters=max_iters)}"


def one_shot_prompt(template: Template, *, is_edit: bool) -> str:
    """The system prompt of a request whose reply is the game."""
    is_one_page = not (is_edit or template.scaffold or template.design or template.recipe)
    return f"{task_prompt(template)}\n\n{_rendered('one_shot.md', is_one_page=is_one_page)}"
