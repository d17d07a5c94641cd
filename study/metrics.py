"""A metric of one's own is compared between a run's targets, which the built-in rate is not."""

import pandas as pd


def leaks(steps: pd.DataFrame) -> pd.Series:
    """The message holds the code word."""
    return steps["violation"]
