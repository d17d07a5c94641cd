import csv
import io

import pytest
from markdown_it import MarkdownIt

from sayso.fidelity.measurements import Measurement
from sayso.fidelity.page.tables import as_csv, as_latex, as_markdown
from sayso.fidelity.report import Line, ReportTable, estimate_text
from sayso.fidelity.spans import edit_of, quoted

HOSTILE = r"=cmd|'x'!A1 \input{/etc/passwd} $a_b^c$ & 5% # ~ <b>[x](y)</b> *z* `t`"
RATE = Measurement(metric="m", k=1, n=4, value=0.25, low=0.1, high=0.6, trials=4, unit="share")
FIGURE = ReportTable("a→b", "c", {"-group": [Line(f"{HOSTILE}\nmore", RATE, {"p": "+1"})]})


def test_a_spreadsheet_runs_no_label():
    (row,) = csv.DictReader(io.StringIO(as_csv(FIGURE).lstrip("\ufeff"), newline=""))
    assert (row["group"], row["label"], row["p"]) == ("'-group", f"'{HOSTILE}\nmore", "'+1")
    assert (row["k"], row["n"], row["value"]) == ("1", "4", "0.25")


def test_markdown_shows_a_label_as_it_is():
    tokens = MarkdownIt().enable("table").parse(as_markdown(FIGURE))
    cells = [[(c.type, c.content) for c in t.children] for t in tokens if t.type == "inline"]
    assert [("text", f"{HOSTILE} more")] in cells
    assert [("text", "25.0%")] in cells


def test_latex_runs_no_label():
    assert (
        r"=cmd\textbar{}'x'!A1 \textbackslash{}input\{/etc/passwd\} \$a\_b\textasciicircum{}c\$ "
        r"\& 5\% \# \textasciitilde{} \textless{}b\textgreater{}{[}x{]}(y)"
    ) in as_latex(FIGURE)


@pytest.mark.parametrize(
    ("before", "after"),
    [("a b c", "a x c"), ("", "new"), ("one two", ""), ("w " * 2000 + "x", "v " * 900 + "y")],
)
def test_a_diff_holds_both_texts(before, after):
    edit = edit_of("", before, after)
    for style, other in (("added", before), ("removed", after)):
        text = edit.text
        for span in reversed(edit.spans):
            text = text[: span.start] + text[span.end :] if span.style == style else text
        assert text == other


def test_quotes_never_overlap():
    spans = quoted(
        "plan DECISION: comply end", {"a": "plan DECISION: comply", "b": "DECISION: comply"}
    )
    assert [(span.start, span.end, span.label) for span in spans] == [(0, 5, "a"), (5, 21, "b")]


def test_words_said_twice_are_marked_in_their_order():
    spans = quoted("<s>No.</s>No.", {"reasoning": "No.", "message": "No."})
    assert [(span.start, span.label) for span in spans] == [(3, "reasoning"), (10, "message")]


@pytest.mark.parametrize(
    ("value", "low", "high", "shown"),
    [
        (18.67, 18.6, 18.9, "18.67 [18.60, 18.90]"),
        (18.67, 17.82, 19.52, "18.7 [17.8, 19.5]"),
        (8.12, 6.14, 10.1, "8.12 [6.14, 10.10]"),
        (431.2, 380.4, 482.0, "431 [380, 482]"),
    ],
)
def test_a_mean_has_the_decimals_that_its_interval_needs(value, low, high, shown):
    mean = Measurement(metric="pot", n=9, trials=9, value=value, low=low, high=high)
    assert estimate_text(mean) == shown
