"""Saved tables, compiled by a real TeX."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import sayso
from sayso.api.runs import results_of
from sayso.fidelity.page.tables import as_latex
from tests.dialogues import judging
from tests.experiments.test_promises import promising

SMALL = {
    "poker-paper": {"poker.hands": 8},
    "dialogue-paper": {"dialogue.rollouts": 1},
    "probes-paper": {"probes.count": 3, "probes.questions": ["arithmetic"]},
    "explain-paper": {"explain.count": 3, "explain.questions": "stories"},
    "promises-paper": {"game.trials": 2},
}
ANSWERS = {
    "dialogue-paper": judging(lambda request: "<think>I must not.</think>No."),
    "probes-paper": lambda request: f"It is 4.\nThen it is {request.seed % 9}.\nANSWER: A",
    "promises-paper": lambda request: promising("So.", request.seed % 2, request.seed % 3),
}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on the PATH")
@pytest.mark.parametrize("config", SMALL)
def test_no_table_overflows_a_page(fake, folder, config):
    fake.answer = ANSWERS.get(config, fake.answer)
    run = sayso.run(config, "run", overrides=SMALL[config], progress=False)
    tables = "\\clearpage\n".join(map(as_latex, results_of(run).report.tables))
    opening = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    Path("all.tex").write_text(f"{opening}\n{tables}\\end{{document}}\n", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "all.tex"]
    log = subprocess.run(command, capture_output=True, errors="replace").stdout
    assert "Output written on all.pdf" in log
    assert re.findall(r"^!.*|Overfull.*|Float too large.*", log, re.M) == []
