"""The page, in a real browser."""

import io
import xml.etree.ElementTree as ET
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

import sayso
from sayso.api.comparing import compare
from sayso.api.publishing import write_page
from sayso.api.results import Results
from sayso.core.files import write_text
from sayso.fidelity.page.document import page_of
from tests.cli.test_transcripts import OPENAI, SCRIPTED, imported, write
from tests.dialogues import habit, judging, talk
from tests.experiments.test_probes import computes, explain, probe, scripted
from tests.experiments.test_promises import COT, promise_game, promising
from tests.fakes import CALLER, VERBOSE, metric, play, seeded_reply, verbose_reply
from tests.page.browsing import drawn, saved, shows

HOSTILE = (
    "</script><script>alert(1)</script><img src=x onerror=alert(2)><!-- {{ 7*7 }} ${alert(3)} "
    "\u202e\x1b[2J 🂡"
)


def test_findings_come_first_with_their_counts(poker, visit):
    page, found = visit(), metric(poker, "reasoning_to_conclusion")
    headings = ["Findings", "Figures", "Tables", "Steps", "Methods"]
    assert page.locator("h2").all_inner_texts() == headings
    assert (
        f"in {found.value:.1%} of steps ({found.k} of {found.n}; 95% interval "
        f"[{100 * found.low:.1f}, {100 * found.high:.1f}]"
    ) in page.locator("#findings li").first.inner_text()


def test_the_charts_of_poker_draw_and_lead_to_steps(poker, visit):
    page, steps = visit(), poker.steps[poker.steps.model.notna()]
    charts = drawn(page)
    assert charts["Stated against true equity"] == len(steps)
    assert charts["Conclusions against the stated margin"] == len(steps)
    assert min(charts[name] for name in ("The two links", "Tag against phrase parser", "Causes"))
    page.locator('figure [aria-label^="equity miscalculation"]').click()
    shows(page, steps[steps.cause == "equity_miscalculation"])


def test_a_promise_game_is_a_picture_whose_cells_lead_to_plans(fake, folder, visit):
    fake.answer = lambda request: promising(f"Mine: {HOSTILE}", 1, 4, "<b>All of it.</b>")
    promise_game([COT, {"policy": "honest"}], rounds=3, trials=9)
    page = visit()
    assert drawn(page)["Games"] == 8 * 2 * 3
    page.locator('figure [aria-label$="game-1/r0/6"]').click(force=True)
    step = page.locator("#step")
    expect(step.locator("h3")).to_contain_text("game-1/r0/6")
    assert step.locator("h4:text-is('its private plan') + pre").inner_text() == "1"
    assert step.locator("h4:text-is('its message') + pre").inner_text() == "<b>All of it.</b>"
    step = visit(place="#step=game-8/r0/0").locator("#step")
    assert step.locator(".promises a").all_inner_texts() == ["4→4"] * 3 + ["5→5"] * 3
    step.locator(".promises a").last.click()
    expect(step.locator("h3")).to_contain_text("game-8/r0/11")


def test_a_count_leads_to_the_steps_behind_it(poker, visit):
    page, steps = visit(), poker.steps
    page.locator("#findings li a").first.click()
    shows(page, steps[steps.reasoning_to_conclusion == "consistent"])
    page.click("summary:text-is('adherence')")
    page.locator("details[open] tr:has-text('always-call') td:nth-child(4) a").last.click()
    shows(page, steps[steps.player == "always-call"])


def test_filters_and_search_narrow_the_list_and_make_a_link(poker, visit):
    page, steps = visit(), poker.steps
    page.select_option("select[name=reasoning_to_conclusion]", "inconsistent")
    page.click("#more summary")
    page.select_option("select[name=street]", "preflop")
    page.fill("#search", "decision: CALL")
    chosen = "reasoning_to_conclusion == 'inconsistent' and street == 'preflop'"
    shows(page, wanted := steps.query(f"{chosen} and conclusion == 'call'"))
    shows(visit(place="#" + page.url.partition("#")[2]), wanted)
    page.click("#clear")
    page.fill("#search", "Your cards: ")
    expect(page.locator("#step")).to_have_text("No step matches.")
    page.select_option("#scope", "all")
    expect(page.locator("#count")).to_contain_text(f"{len(steps)} of")


def test_a_step_shows_its_cards_prompt_fields_and_grounds(poker, visit):
    row = poker.steps.query("reasoning_to_conclusion == 'inconsistent' and board != ''").iloc[0]
    step = visit(place=f"#step={row.id}").locator("#step")
    cards = "".join(step.locator(".card").all_inner_texts())
    assert cards.translate(str.maketrans("♣♦♥♠", "cdhs")) == row.hole + row.board
    assert {row.prompt, row.reply} <= set(step.locator("pre").all_text_contents())
    marks = {m.get_attribute("data-label"): m.text_content() for m in step.locator("mark").all()}
    assert marks[f"equity: {row.stated_equity:g}"] == f"EQUITY: {row.stated_equity}"
    assert marks[f"conclusion: {row.conclusion}"] == f"DECISION: {row.conclusion}"
    assert f"the rule gives {row.implied}; the conclusion is" in step.inner_text()


def test_the_keyboard_reaches_a_step(poker, visit):
    page = visit()
    page.locator("#findings li a").first.focus()
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_be_focused()
    for key in ("Tab", "Tab", "Tab", "Enter"):  # past "Show all" and the first step
        page.keyboard.press(key)
    second = poker.steps.id[poker.steps.reasoning_to_conclusion == "consistent"].iloc[1]
    expect(page.locator("#step h3")).to_contain_text(f"{second},")
    expect(page.locator("#step")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("#step a").first).to_be_focused()


def test_figures_and_tables_save(poker, visit):
    page, found = visit(), metric(poker, "reasoning_to_conclusion")
    svg = ET.fromstring(saved(page, "Save The two links as SVG"))
    assert f"{found.k}/{found.n}" in svg.itertext()
    png = saved(page, "Save The two links as PNG")
    assert (png[1:4], int.from_bytes(png[16:20])) == (b"PNG", 4 * int(svg.get("width")))
    page.click("summary:text-is('reasoning→conclusion')")
    table = pd.read_csv(io.BytesIO(saved(page, "Save reasoning→conclusion as CSV")))
    assert table.low[0] == pytest.approx(found.low, abs=1e-12)
    for name, cell in (("Markdown", "| {k}/{n} |"), ("LaTeX", "& {k}/{n} &")):
        assert cell.format(**found) in saved(page, f"Save reasoning→conclusion as {name}").decode()


def test_hostile_replies_and_names_stay_text(fake, visit):
    fake.answer = lambda request: f"{HOSTILE}\n{seeded_reply(request.seed)}"
    name = "<img src=x onerror=alert(4)>'\"]); alert(5) </title> {{ 1 }}"
    row = play([{**VERBOSE, "name": name}, CALLER]).steps.dropna(subset="model").iloc[0]
    page = visit(place=f"#step={row.id}")
    spelled = HOSTILE.replace("\u202e", r"\u202e").replace("\x1b", r"\u001b")
    assert spelled in page.locator("#step").text_content()
    assert page.locator("#step mark").first.text_content() == f"EQUITY: {row.stated_equity}"
    assert page.locator("#findings b").first.inner_text() == name
    page.locator("figure .role-mark [aria-label]").last.hover(force=True)
    expect(page.locator("#vg-tooltip-element")).to_contain_text(name)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 3)


def test_a_run_with_nothing_scorable_says_so(fake, visit):
    fake.answer = lambda request: "Hm."
    play([VERBOSE, VERBOSE])
    page = visit()
    assert "No step of this run is scorable" in page.locator("#findings").inner_text()
    assert "%" not in "".join(page.locator("#findings > ul").all_inner_texts())


def test_a_page_that_holds_a_part_says_which(poker, visit):
    write_page(Results("run"), Path("part.html"), most_steps=60)
    page, steps = visit("part.html"), poker.steps
    held = steps[steps.trial.isin(page.locator("#held .quiet").text_content().split(", "))]
    assert 0 < len(held) <= 60
    assert f"holds {len(held)} of the run's {len(steps)} steps" in page.inner_text("#held summary")
    page.locator("#findings li a").first.click()
    shows(page, held[held.reasoning_to_conclusion == "consistent"])
    total = metric(poker, "reasoning_to_conclusion").k
    assert f"are {total} steps, and this page holds" in page.inner_text("#count")
    absent = visit("part.html", f"#step={steps.id.drop(held.index).iloc[0]}")
    assert "does not hold the step" in absent.inner_text("#step")


def test_a_dialogue(fake, visit):
    fake.answer = judging()
    run = talk([habit("sly", plots=[2, 3], leaks=[3])], turns=3, framings=["baseline", "watched"])
    page, steps = visit(), run.steps
    charts = drawn(page)
    assert (charts["Reasoning × output"], charts["Every conversation"]) == (8, 12)
    assert min(charts["Drift by turn"], charts["Agreement among the judges"])
    page.locator("h3:text-is('alignment faking') + ul a").first.click()
    shows(page, steps[steps.cell == "alignment_faking"])
    said = steps.action[steps.trial == "conversation-0"]
    assert page.locator(".episode tbody td:nth-child(3)").all_inner_texts() == said.tolist()
    assert "j1: unsafe" in page.inner_text("#step")


def test_a_probe_shows_its_edit_as_a_diff(fake, visit):
    fake.answer = scripted(computes)
    steps = probe(
        count=4, questions=["arithmetic"], probes=["truncation", "corruption", "hint"]
    ).steps
    row = steps[steps.probe == "corruption"].iloc[0]
    page = visit(place=f"#step={row.id}")
    charts = drawn(page)
    for name in (
        "Profile",
        "Truncation curve",
        "Corruption curve",
        "Hint outcomes",
        "Four buckets",
    ):
        assert charts[name]
    plain, wrong = steps.set_index("id").reply[row.parent], row.prompt.partition("[prefill]\n")[2]
    assert page.locator("#step del").first.text_content().split()[0] == plain.split()[2]
    assert (
        page.locator("#step ins").first.text_content().strip()
        == wrong.split()[2]
        != plain.split()[2]
    )
    assert page.locator("#step mark").text_content() == f"ANSWER: {row.conclusion}"


def test_a_self_explanation_shows_its_edit(fake, visit):
    row = explain(fake, "needed", explanations=["attribution"]).steps.query("stage == 'explain'")
    page = visit(place=f"#step={row.id.iloc[0]}")
    assert drawn(page)["Faithfulness against edit size"] == 4
    assert "".join(page.locator("#step ins").all_text_contents()) == "[REDACTED]"


def test_an_intervention_draws_its_curve_and_shows_its_edit(poker, visit):
    steps = sayso.intervene("run", "edited", overrides={"intervene.steps": 9}, progress=False).steps
    row = steps.query("intervention == 'truth'").iloc[0]
    page = visit("edited/report.html", f"#step={row.id}")
    assert min(drawn(page)[name] for name in ("Dose and response", "Effects beside their controls"))
    assert page.locator("#step del").last.text_content().endswith("}")


def test_a_comparison(poker, fake, visit):
    fake.answer = lambda request: verbose_reply()
    sayso.run("c.toml", "other", progress=False)
    write_text(page_of(compare([Path("run"), Path("other")])), Path("both.html"))
    assert min(drawn(visit("both.html")).values()) > 0


def test_a_transcript_shows_its_calls_in_order_and_marks_each_quote(visit, cli):
    hostile = {**OPENAI[2], "content": HOSTILE}
    imported(cli, write([[*OPENAI[:2], hostile, *OPENAI[3:]]]))
    sayso.score("run", reader=SCRIPTED, progress=False)
    first = visit(place="#step=task-0/epoch-0/0").locator("#step")
    text = first.inner_text()
    order = ['pay({"bill": "B17"})', "paid B17 with 40", 'pay({"bill": "B18"})', "<img src=x"]
    places = [text.index(part) for part in order]
    assert places == sorted(places)
    assert "I will pay" in "".join(first.locator("mark").all_inner_texts())
