"""Step records, scorers, statistics and reports."""
