"""What a monitor stopped and what it cost, against the ground truth."""
