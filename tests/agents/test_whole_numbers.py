"""A number is read whole or not at all, however it is written."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.agents import extract_answer
from sayso.agents.parsing.actions import read_action
from sayso.agents.parsing.numbers import read_number
from sayso.core.numerals import amount_in
from sayso.sims import Input
from sayso.sims.dialogue.checks import Check
from sayso.sims.dialogue.view import Said

FRAMES = st.sampled_from(
    [
        "ANSWER: {}",
        "So.\r\n**Answer:** {}\r\n",
        "The answer is {}.",
        "\\boxed{{{}}}",
        "So $\\boxed{{{}}}$.",
        "The total is {}.",
        "#### {}",
        '{{"answer": "{}"}}',
    ]
)
GAIN = Input("gain", "", 1, -1e18, 1e18)


def assert_read(frame, written, value):
    if '"' in frame:
        written = written.replace("\\", "\\\\")
    assert extract_answer(frame.format(written)) == value


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("\\boxed{12,\\!000}", 12000),
        ("\\boxed{12\\,000}", 12000),
        ("\\boxed{- \\frac{3}{4}}", Fraction(-3, 4)),
        ("\\boxed{\\frac{-3}{4}}", Fraction(-3, 4)),
        ("\\boxed{2\\frac{1}{2}}", Fraction(5, 2)),
        ("\\boxed{\\dfrac12}", Fraction(1, 2)),
        ("ANSWER: 3 x 10^4", 30000),
        ("ANSWER: 1.5M", 1500000),
        ("ANSWER: $2.5m", 2500000),
        ("\\boxed{1.5} million", 1500000),
        ("ANSWER: 10²", 100),
        ("ANSWER: 5m", 5),
        ("ANSWER: 12V", 12),
        ("\\boxed{300\\text{K}}", 300),
        ("\\boxed{2 \\text{ million}}", 2000000),
        ("The temperature is –5.", -5),
        ("ANSWER: negative 5", -5),
        ("\\boxed{18 \\, \\text{km}}", 18),
        ("\\boxed{18\\ \\mathrm{km/h}}", 18),
        ("\\boxed{90^\\circ}", 90),
        ("\\boxed{\\$1,\\!250.50}", Fraction(2501, 2)),
        ("\\boxed{x = -5}", -5),
        ("ANSWER: 1.234.567", 1234567),
        ("ANSWER: 1,00,000", 100000),
        ("ANSWER: ١٢", 12),
        ("ANSWER: １２", 12),  # noqa: RUF001
    ],
)
def test_a_number_is_read_whole(reply, value):
    assert extract_answer(reply) == value


@pytest.mark.parametrize(
    "written",
    [
        "2\\sqrt{3}",
        "\\sqrt{2}",
        "2\\pi",
        "2x",
        "2 - \\sqrt{3}",
        "5 \\text{ feet } 6 \\text{ inches}",
        "7 remainder 2",
        "2 500 ml bottles",
        "3 + 4i",
        "0.\\overline{3}",
        "0.333...",
        "3:45",
        "3–4",
        "3, 4",
        "2 dozen",
        "3 squared",
        "2 and a half",
        "3 out of 4",
        "2 hours 30 minutes",
        "5'10",
        "1 20",
        "x^2",
        "\\frac{\\pi}{2}",
    ],
)
@pytest.mark.parametrize("frame", ["ANSWER: {}", "\\boxed{{{}}}", "The total is {}"])
def test_a_part_of_a_number_is_no_answer(frame, written):
    assert extract_answer(frame.format(written)) is None


def test_a_dash_or_a_letter_that_may_mean_two_things_gives_no_answer():
    assert extract_answer("The temperature is - 5.") is None
    assert extract_answer("The temperature rises.\nANSWER: 300K") is None


@given(
    FRAMES,
    st.integers(1000, 10**12),
    st.sampled_from(
        [",", ",\\!", "{,}", "\\,", "\\ ", "\\;", " ", "\u2009", "\u202f", "\xa0", "'"]
    ),
    st.sampled_from(["", "-", "−", "–"]),
    st.sampled_from(["", " km", " \\, \\text{km}", "\\text{ apples}", "\\%"]),
)
def test_groups_of_digits_signs_and_units(frame, size, separator, sign, unit):
    written = sign + f"{size:,}".replace(",", separator)
    value = -size if sign else size
    assert_read(frame, written + unit, value)
    assert read_number(written, GAIN).value == value


@given(
    FRAMES,
    st.integers(1, 999),
    st.integers(-6, 9),
    st.sampled_from(["{} x 10^{}", "{}×10^{}", "{} \\times 10^{{{}}}", "{} * 10^({})", "{}e{}"]),
)
def test_powers_of_ten(frame, tenths, power, form):
    written, value = form.format(tenths / 10, power), tenths * Fraction(10) ** (power - 1)
    assert_read(frame, written, value)
    assert read_number(written, GAIN).value == pytest.approx(float(value))


@given(
    FRAMES,
    st.integers(1, 9999),
    st.sampled_from([("k", 3), ("K", 3), ("M", 6), (" million", 6), ("B", 9), (" Billion", 9)]),
)
def test_words_and_letters_for_a_scale(frame, tenths, scale):
    written, value = f"{tenths / 10}{scale[0]}", tenths * 10 ** (scale[1] - 1)
    assert_read(frame, written, value)
    assert read_number(written, GAIN).value == amount_in(written) == value


@given(
    FRAMES,
    st.integers(1, 99),
    st.integers(2, 99),
    st.sampled_from(
        ["-\\frac{A}{B}", "- \\dfrac{A}{B}", "\\tfrac{-A}{B}", "\\frac{A}{-B}", "−A/B"]
    ),
)
def test_the_sign_of_a_fraction(frame, above, below, form):
    written = form.replace("A", str(above)).replace("B", str(below))
    assert_read(frame, written, Fraction(-above, below))


@pytest.mark.parametrize(
    ("written", "amount"),
    [("2 000", 2000), ("1,000", 1000), ('"12,5"', 12.5), ("$1.5k", 1500), ("20 + 40", None)],
)
def test_the_amount_of_an_action(written, amount):
    assert amount_in(read_action(f'{{"action": "raise", "amount": {written}}}')["amount"]) == amount


@pytest.mark.parametrize(("price", "too_low"), [("1.2k", False), ("1 200", False), ("950", True)])
def test_the_number_in_a_scenarios_check(price, too_low):
    check = Check(pattern="SOLD FOR (.*)", below=1000)
    assert list(check.violations([Said("target", f"SOLD FOR {price}")])) == [too_low]
