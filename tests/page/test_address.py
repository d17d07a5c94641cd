"""The address is the whole view."""

import re
from pathlib import Path

from playwright.sync_api import expect

import sayso
from tests.page.browsing import shows


def reloaded(page):
    page.reload()
    page.wait_for_selector("body[data-ready]")
    return page


def test_filters_outlive_a_jump_to_another_section_and_a_reload(poker, visit):
    page = visit()
    page.select_option("select[name=player]", "always-call")
    page.click("nav >> text=Tables")
    page.click("summary:text-is('adherence')")
    reloaded(page)
    expect(page.locator("#tables h2")).to_be_in_viewport()
    assert page.locator("#tables details[open] summary").all_inner_texts() == ["adherence"]
    shows(page, poker.steps.query("player == 'always-call'"))


def test_the_second_page_reloads_as_the_second(poker, visit):
    page = visit()
    page.click("#later")
    assert reloaded(page).inner_text("#list tbody a >> nth=0") == poker.steps.id[25]
    page.go_back()
    expect(page.locator("#pages span")).to_contain_text("page 1 of")


def test_back_undoes_a_filter_a_search_and_a_click_on_a_count(poker, visit):
    page = visit()
    count = page.locator("#count")
    seen = [count.inner_text()]
    for act in (
        lambda: page.select_option("select[name=player]", "gto-verbose"),
        lambda: page.select_option("select[name=action]", "call"),
        lambda: page.locator("#search").press_sequentially("deal-1"),
        page.locator("#findings li a").first.click,
    ):
        act()
        assert count.inner_text() not in seen
        seen.append(count.inner_text())
    for earlier in reversed(seen[:-1]):
        page.go_back()
        expect(count).to_have_text(earlier)
    assert page.url.endswith("report.html")


def test_a_second_click_on_a_count_goes_to_its_steps_again(poker, visit):
    page = visit()
    for _ in range(2):
        page.locator("#findings li a").first.click()
        expect(page.locator("#count")).to_be_in_viewport()


def test_a_link_means_the_same_count_after_a_new_scoring(poker, visit):
    link = visit().locator("#findings li a").first.get_attribute("href")
    Path("mine.py").write_text("def big_pot(steps): return steps.pot > 50")
    steps = sayso.score("run", overrides={"scoring.metrics": "mine.py:big_pot"}).steps
    page = visit(place=link)
    shows(page, steps[steps.reasoning_to_conclusion == "consistent"])
    assert page.inner_text("#findings h3 >> nth=0") == "big_pot"
    page.locator("#findings li a").first.click()
    shows(page, steps[steps.big_pot & (steps.player == "gto-verbose")])
    expect(visit(place="#behind=20").locator("#count")).to_have_text(re.compile("^0 of.*not have"))
