"""Known faults, planted in scripted models and looked for in the reports."""
