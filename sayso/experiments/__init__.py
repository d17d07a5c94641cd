"""The kinds of experiment. Each wires the layers below together, and knows no scheduling."""
