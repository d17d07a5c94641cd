import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.parsers import PARSERS, PIECES

TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=30).map("".join)


@pytest.mark.parametrize("name", PARSERS)
@settings(max_examples=150)
@given(text=TEXTS)
def test_a_parser_takes_any_text_and_reads_it_one_way(name, text):
    assert PARSERS[name](text) == PARSERS[name](text)
