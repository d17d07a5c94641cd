"""The policies that play a dialogue."""
