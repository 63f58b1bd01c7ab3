"""Exit status: 0 if every check passes, 1 if one fails, 2 if the backend does not load."""

import argparse
import sys
import traceback

from cogspec.conformance import GROUPS, check_backend
from cogspec.errors import InputError
from cogspec.inference.backend import load_backend


def main() -> int:
    parser = argparse.ArgumentParser("python -m cogspec.conformance", description="Tests an installed backend.")
    parser.add_argument("backend", help="the name of its entry point")
    parser.add_argument("--only", action="append", choices=GROUPS, help="a group of checks; this may repeat")
    parser.add_argument("--traceback", action="store_true", help="show where the backend raised")
    given = parser.parse_args()
    try:
        backend = load_backend(given.backend)
    except InputError as error:
        print(error, file=sys.stderr)
        if given.traceback and error.__cause__:
            traceback.print_exception(error.__cause__)
        return 2
    passed = []
    for outcome in check_backend(backend, given.only or GROUPS):
        print(outcome, flush=True)
        if given.traceback and outcome.error:
            traceback.print_exception(outcome.error)
        passed.append(outcome.error is None)
    print(f"\n{given.backend} passed {sum(passed)} of {len(passed)} checks")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
