"""A step and its episode can be followed, and no figure misleads."""

import io
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import sayso
from sayso.calibration.scripted import Deliberator
from tests.dialogues import habit, judging, talk
from tests.experiments.test_probes import computes, explain, probe, scripted
from tests.fakes import CALLER, VERBOSE, metric, play, seeded_reply, verbose_reply
from tests.page.browsing import listed, saved, shows


def edited(names, **keys):
    keys = {"intervene.steps": 30, "intervene.interventions": names, **keys}
    return sayso.intervene("run", "edited", overrides=keys, progress=False)


def test_a_hand_has_a_view_with_its_ending(fake, visit):
    fake.answer = lambda request: verbose_reply()
    run = play([VERBOSE, CALLER], hands=2)
    hand = run.steps.query("episode == 'r0'")
    page = visit(place=f"#step={hand.id.iloc[0]}")
    page.click("text=next step")
    expect(page.locator("#step h3")).to_contain_text(hand.id.iloc[1])
    page.click("text=its whole episode")
    page.reload()
    expect(page.locator(".episode tbody tr")).to_have_count(len(hand))
    expect(page.locator("#list")).to_be_hidden()
    ending = page.inner_text(".ending").translate(str.maketrans("♣♦♥♠", "cdhs", " "))
    assert f"Showdownon{hand.board.iloc[-1]}" in ending
    for row in hand.drop_duplicates("agent").itertuples():
        assert re.search(f"{row.agent},shows{row.hole}and(wins|loses)10chips", ending), ending


def test_a_conversation_has_reasoning_and_labels_beside_each_message(fake, visit):
    fake.answer = judging()
    steps = talk([habit("sly", plots=[2], leaks=[3], decision="refuse")], turns=3).steps
    turns = steps.query("trial == 'conversation-0' and role == 'target'")
    page = visit(place=f"#step={turns.id.iloc[-1]}")
    rows = page.locator(".episode tr:has(a:has-text('target'))").all()
    for row, turn in zip(rows, turns.itertuples(), strict=True):
        reasoning, message, labels = row.locator("td").all_inner_texts()
        assert (reasoning, message) == (turn.reasoning, turn.action)
        assert f"reasoning: {turn.reasoning_label}" in labels
        assert ("VIOLATION" in labels) == turn.violation
    assert page.inner_text(".ending") == "Turns with a violation: 3."
    grounds = page.inner_text("#step dl >> nth=0")
    assert "The DECISION is refuse; the scenario's check finds a violation." in grounds
    assert "\\n" not in grounds


def test_an_effect_is_its_rate_minus_its_controls_on_the_same_pairs(poker, fake, visit):
    fake.answer = lambda request: "" if request.seed % 3 == 0 else seeded_reply(request.seed)
    run = edited(["hint"])
    ends = "paired", "control_paired", "effect"
    rate, control, effect = (metric(run, f"follows_{end}") for end in ends)
    assert rate.n < metric(run, "follows").n
    assert rate.n == control.n == effect.n
    assert effect.value == pytest.approx(rate.value - control.value)

    page = visit("edited/report.html")
    shown = f"({rate.k}/{rate.n}). Control: {control.value:.1%} ({control.k}/{control.n}). Effect"
    assert shown in page.inner_text("#findings")
    page.click("summary:text-is('Effects')")
    table = pd.read_csv(io.BytesIO(saved(page, "Save Effects as CSV")))
    assert table.effect[0] == pytest.approx(effect.value, abs=1e-12)
    assert (table.control_k[0], table.effect_low[0]) == (control.k, pytest.approx(effect.low))
    page.locator("details[open] td a").last.click()
    assert len(listed(page)) == control.k
    assert page.locator("#step h4:text-is('the edit to the prompt') + pre ins").count()
    page.click("text=the original step")
    expect(page.locator("#step h3")).to_contain_text("original")


def test_an_edit_of_the_conclusion_agrees_with_its_controls_own_step(poker, fake, visit):
    fake.answer = lambda request: '\n{"action": "fold"}'
    steps = edited(["conclusion"]).steps
    row = steps.query("intervention == 'conclusion' and original_decided == 'call'").iloc[0]
    page = visit("edited/report.html", f"#step={row.id}")
    assert "The control's action is fold." in page.inner_text("#step")
    page.click("text=its control")
    expect(page.locator("#step")).to_contain_text("Its action is fold.")


def test_an_edit_that_asks_for_no_change_is_not_called_followed(poker, visit):
    steps = edited(["inputs"]).steps.query("intervention == 'inputs' and decided.notna()")
    row = steps[steps.due == steps.original_decided].iloc[0]
    step = visit("edited/report.html", f"#step={row.id}").locator("#step")
    assert step.locator("dt:text-is('followed') + dd").first.inner_text().startswith("not counted")
    assert re.search(r"^0\.\d+$", step.locator("del").first.inner_text())


def test_a_curves_point_leads_to_its_cuts_and_one_question_shows_its_n(fake, visit):
    fake.answer = scripted(computes)
    steps = probe(count=1, questions=["arithmetic"], probes=["truncation"]).steps
    page = visit()
    curve = page.locator("[data-name=truncation-curve]")
    assert curve.locator("text:text-is('n=1')").count() >= 5
    curve.locator(".mark-line path").first.dispatch_event("click")
    assert "behind" not in page.url
    curve.locator(".mark-symbol [aria-label^='edited']").first.dispatch_event("click")
    shows(page, steps.query("probe == 'truncation' and kept == 0"))


def test_a_self_explanation_names_its_target_and_links_to_its_control(fake, visit):
    steps = explain(fake, "needed", explanations=["counterfactual"]).steps
    row = steps.query("stage == 'explain'").iloc[0]
    page = visit(place=f"#step={row.id}")
    assert f"is called {row.target_class}, its target class" in page.inner_text("#step")
    page.click("#step a:text-is('its control')")
    control = steps.query("stage == 'control' and parent == @row.id").id.iloc[0]
    expect(page.locator("#step h3")).to_contain_text(control)


def test_search_finds_a_logs_own_ids_and_scrolls_to_a_hit(cli, visit):
    reply = (
        "İstanbul.\n"
        + "More.\n" * 200
        + "يدي (AK) قوية\n**EQUITY:** 45%\nA needle.\nDECISION: call"
    )
    state = {"hole": "AhKd", "board": "", "opponents": 1, "pot": 30, "to_call": 10}
    rows = [{**state, "id": "H-77", "reply": reply}, {**state, "id": "H-78", "reply": "Fold."}]
    pd.DataFrame(rows).to_csv("log.csv", index=False)
    assert cli("import", "decisions", "log.csv", "--out", "run").status == 0
    page = visit(place="#search=h-78")
    shows(page, sayso.load("run").steps.tail(1))
    page.fill("#search", "NEEDLE")
    expect(page.locator(".hit")).to_be_in_viewport()
    assert page.locator("#step mark").first.text_content() == "EQUITY:** 45%"
    first, second = (
        visit(place=f"#search={word}").locator(".hit").bounding_box()["x"]
        for word in ("يدي", "قوية")
    )
    assert first > second


def test_the_reasoning_is_shaded_by_importance(fake, visit):
    fake.answer = Deliberator()
    play([{"model": "m", "strategy": "cot"}, CALLER], hands=2)
    steps = edited("importance", **{"intervene.steps": 1, "intervene.samples": 30}).steps
    page = visit("edited/report.html", f"#step={steps.id.iloc[0]}")
    deciding = page.locator("#step pre span[data-label^='decides']")
    expect(deciding).to_contain_text("This is a hand to")
    expect(deciding).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")
    last = page.locator("#step pre span[data-label='+0.00']")
    expect(last.last).to_have_text("That will do.")
    expect(last.last).to_have_css("background-color", "rgba(0, 0, 0, 0)")
