"""Choosing steps by their columns, as a user types them."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from sayso.core.errors import BadInput, suggest
from sayso.core.settings import plain_key


def matching(rows: pd.DataFrame, where: Mapping[str, Any], blamed: str) -> pd.DataFrame:
    """The rows that have, in each column, the value or one of the list of values."""
    for key, wanted in where.items():
        name = column_named(rows, key, blamed)
        values = rows[name].dropna().map(spelled)
        allowed = list(map(spelled, wanted if isinstance(wanted, list) else [wanted]))
        matches = values.isin(allowed)
        if not matches.any():
            hint = suggest(allowed[0] if allowed else "", list(values.unique()[:20]))
            raise BadInput(f"{blamed}: no step that is left has {name} = {wanted!r}. {hint}")
        rows = rows.loc[values.index[matches]]
    return rows


def column_named(rows: pd.DataFrame, key: str, blamed: str) -> str:
    name = key if key in rows else plain_key(key)
    if name not in rows:
        raise BadInput(f"{blamed}: there is no column {key!r}. {suggest(name, rows.columns)}")
    return name


def spelled(value: object) -> str:
    """A value in the form in which it is compared with one that was typed."""
    return plain_key(f"{value:.12g}" if isinstance(value, float) else str(value))
