"""Short ways to read a page in the browser."""

from pathlib import Path

from playwright.sync_api import expect


def listed(page):
    """The ids of the list, over all its pages."""
    ids = page.locator("#list tbody a").all_inner_texts()
    while page.locator("#later").is_enabled():
        page.click("#later")
        ids += page.locator("#list tbody a").all_inner_texts()
    return ids


def shows(page, steps):
    expect(page.locator("#count")).to_contain_text(f"{len(steps)} of")
    assert len(steps)
    assert listed(page) == steps.id.tolist()


def drawn(page):
    """Each chart's title, with the number of marks that stand for data."""
    marks = "svg .role-mark [aria-label]"
    return {
        chart.locator("h3").inner_text(): chart.locator(marks).count()
        for chart in page.locator("figure").all()
    }


def saved(page, button):
    with page.expect_download() as download:
        page.get_by_label(button, exact=True).click()
    return Path(download.value.path()).read_bytes()
