"""A report as files: one HTML page, and its tables and charts for a paper."""
