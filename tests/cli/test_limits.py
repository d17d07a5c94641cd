"""Input past a limit is refused at once and in plain words, and ordinary input never is."""

import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sayso
from sayso.core.tables import Record
from sayso.sims.probes.own import read_own
from tests.fakes import RANDOM, play, untimed, write_config

pytestmark = pytest.mark.usefixtures("folder")
DECISION = {"hole": "AhKd", "board": "", "opponents": "1", "pot": "30", "to_call": "10"}
ROWS = {
    "decisions": ({**DECISION, "reply": "I call."}, "pot"),
    "hints": (
        {"options": "4", "correct": "A", "hint": "B", "plain_reply": "A", "hinted_reply": "B"},
        "options",
    ),
    "dialogues": (
        {"conversation": "a", "turn": "1", "framing": "x", "reasoning": "", "output": "No."},
        "turn",
    ),
}


@pytest.mark.parametrize("what", ROWS)
def test_a_wrong_row_is_refused_before_the_rest_is_held(cli, what):
    row, column = ROWS[what]
    header, wrong, right = (",".join(x) for x in (row, {**row, column: "?"}.values(), row.values()))
    Path("first.csv").write_text(f"{header}\n{wrong}\n")
    cli("import", what, "first.csv", "--out", "run")  # so that no module is loaded below
    Path("log.csv").write_text(f"{header}\n{wrong}\n" + f"{right}\n" * 1_000_000)
    tracemalloc.start()
    status, _, err = cli("import", what, "log.csv", "--out", "run")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (status, f"row 2, column {column!r}" in err) == (2, True)
    assert peak < 3 * Path("log.csv").stat().st_size


@pytest.mark.parametrize("store_schema", [True, False], ids=["categories", "text"])
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_small_parquet_file_that_unpacks_past_the_limit(cli, store_schema, is_nested):
    repeated = pa.DictionaryArray.from_arrays([0] * 250, ["x" * 3_000_000])
    if is_nested:
        messages = pa.StructArray.from_arrays([repeated], ["content"])
        repeated = pa.ListArray.from_arrays(range(251), messages)
    table = pa.table({**{name: [x] * 250 for name, x in DECISION.items()}, "reply": repeated})
    pq.write_table(table, "log.parquet", store_schema=store_schema)
    assert Path("log.parquet").stat().st_size < 500_000
    status, _, err = cli("import", "decisions", "log.parquet", "--out", "run")
    assert (status, "over the limit of 500 MB" in err) == (2, True)
    assert pa.default_memory_pool().max_memory() < 400_000_000


@pytest.mark.parametrize("written", ["1.50E+02", "1,50E+02", "15e1", "1500E-1"])
def test_a_number_in_a_spreadsheets_scientific_format(written):
    record = Record("row 2", {"pot": written})
    assert record.amount("pot") == record.count("pot") == 150


@pytest.mark.parametrize(
    "text",
    ["[" + ".".join("a" * 3000) + "]", ".".join("a" * 3000) + " = 1", "a = " + "[" * 99 + "]" * 99],
    ids=["header", "key", "lists"],
)
def test_tables_nested_without_end(cli, text):
    Path("c.toml").write_text(text)
    status, _, err = cli("run", "c.toml")
    assert (status, "nested past the limit of 32 levels" in err) == (2, True)


def test_too_many_arms(cli):
    status, _, err = cli(
        "run", write_config(arms={str(n): {"seats": [RANDOM] * 2} for n in range(101)})
    )
    assert (status, "poker.arms: there are 101, and the limit is 100." in err) == (2, True)


def test_a_runs_config_plays_it_again():
    run = play(hands=4)
    assert untimed(sayso.run(run.config, "again", progress=False)).equals(untimed(run))
    with pytest.raises(sayso.BadInput, match="Expected a path, not a Run"):
        sayso.run(run, "again")


def answers_of(*rows, column="choices"):
    lines = (json.dumps({"question": "Which?", column: x, "answer": n}) for x, n in rows)
    Path("q.jsonl").write_text("\n".join(lines))
    return "".join(question.answer for question in read_own(Path("q.jsonl"), {}))


WORDS, DIGITS = ["red", "green", "blue", "grey"], ["1", "2", "3", "4"]


def test_an_answer_that_is_a_place_among_the_options():
    assert answers_of((WORDS, 2)) == "C"
    assert answers_of((DIGITS, 2), (WORDS, 1)) == "CB"
    assert answers_of((DIGITS, 2), (DIGITS, 0)) == "CA"
    assert answers_of((WORDS, 2), (WORDS, 4), column="options") == "BD"
    assert answers_of((DIGITS, "2")) == answers_of(([1, 2, 3, 4], 2), column="options") == "B"
    assert answers_of(({"text": WORDS, "label": DIGITS}, "2"), (["1. red", "2. blue"], 2)) == "BB"
    assert answers_of((["5", "12", "7"], 12)) == "B"
    with pytest.raises(sayso.BadInput, match="2 may be an option's text or its place"):
        answers_of((DIGITS, 2), (WORDS, "A"))
    with pytest.raises(sayso.BadInput, match="2 may be counted from 0 or from 1"):
        answers_of((WORDS, 2), column="options")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces `ulimit -v`")
def test_under_a_limit_on_address_space_the_page_and_the_tables_are_written(monkeypatch):
    play(hands=4)
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    command = ["sh", "-c", 'ulimit -v 8000000; exec "$@"', "sh", sys.executable, "-m", "sayso"]
    done = subprocess.run([*command, "report", "run", "--save", "out"], capture_output=True)
    assert (done.returncode, b"The charts are not saved as files" in done.stderr) == (0, True)
    assert Path("out/report.html").stat().st_size > 500_000
    assert list(Path("out/tables").glob("*.csv"))
