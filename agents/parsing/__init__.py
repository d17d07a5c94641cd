"""Reading replies. A parser returns None where the text is unclear; it never guesses."""
