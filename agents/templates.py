"""The prompt templates that ship with sayso."""

from functools import cache

import jinja2
from jinja2.sandbox import SandboxedEnvironment


@cache
def templates() -> SandboxedEnvironment:
    return SandboxedEnvironment(
        loader=jinja2.PackageLoader("sayso.agents", "prompts"),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        auto_reload=False,
    )


def render(name: str, **values: object) -> str:
    return templates().get_template(f"{name}.j2").render(values).strip()
