"""The long run that every fuzzer shares."""

import faulthandler
import time
import traceback
from collections import Counter

SECONDS_TO_A_HANG = 20


def fuzz_for(outcome, kinds, seconds, seed):
    """Returns the number of places that crashed, having printed each once."""
    outcomes, crashes, end = Counter(), set(), time.monotonic() + seconds
    while time.monotonic() < end:
        for kind in kinds:
            seed += 1
            faulthandler.dump_traceback_later(SECONDS_TO_A_HANG, exit=True)
            try:
                outcomes[kind, outcome(kind, seed)] += 1
            except Exception as error:
                outcomes[kind, "crashed"] += 1
                if (place := tuple(traceback.extract_tb(error.__traceback__)[-1])) not in crashes:
                    crashes.add(place)
                    traceback.print_exc()
    print(*(f"{kind} {result}: {count}" for (kind, result), count in sorted(outcomes.items())), sep="\n")
    return len(crashes)
