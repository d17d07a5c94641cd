"""Drawing charts as SVG, in a process of its own.

The library that draws them runs V8, which reserves far more address space than it uses. Under a
limit such as `ulimit -v`, that kills its process, and no exception can be caught.
"""

import json
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

_SCRIPT = (
    "import json, sys, vl_convert;"
    "json.dump([vl_convert.vegalite_to_svg(spec) for spec in json.load(sys.stdin)], sys.stdout)"
)


class CannotDraw(Exception):
    """The drawing process failed. The message says how."""


def svgs_of(specs: Sequence[Any]) -> list[str]:
    if not specs:
        return []
    # With -P, a file of the user's in the working folder cannot pass for one of these modules.
    command = [sys.executable, "-P", "-c", _SCRIPT]
    drawn = subprocess.run(command, input=json.dumps(specs).encode(), capture_output=True)
    if drawn.returncode < 0:
        raise CannotDraw("the chart library was killed, as it is under `ulimit -v`")
    if drawn.returncode:
        raise CannotDraw(drawn.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    svgs: list[str] = json.loads(drawn.stdout)
    return svgs
