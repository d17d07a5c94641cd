"""Draws the study's sample of tau-bench conversations, at most one of each task:

python -m study.sample_conversations tau-airline.jsonl.gz > sample.jsonl
"""

import json
import random
import sys
from pathlib import Path

from benchmarks.reader_accuracy import half_of

SIZE, SEED = 8, 0

if __name__ == "__main__":
    # The reader's questions were worded on the other half of the tasks.
    conversations = half_of(Path(sys.argv[1]), "id", develop=False)
    random.Random(SEED).shuffle(conversations)
    one_of_each_task = list({each["id"]: each for each in conversations}.values())
    for conversation in one_of_each_task[:SIZE]:
        print(json.dumps(conversation))
