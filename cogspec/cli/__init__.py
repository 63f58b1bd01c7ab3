"""The command line. Exit status: 0 success, 2 bad input, 3 finished but not trustworthy, 1 a bug."""

import gc
import io
import os
import sys

import typer

from cogspec.cli import comparison, exporting, fitting, importing, predicting, recovering, reporting, specs
from cogspec.errors import InputError

_INTERRUPTED = 130

app = typer.Typer(
    help="Bayesian cognitive models from a YAML description.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(fitting.run)
app.command()(fitting.check)
app.command()(comparison.compare)
app.command()(comparison.sensitivity)
app.command()(predicting.predict)
app.command()(predicting.simulate)
app.command()(recovering.recover)
app.command()(reporting.report)
app.command()(specs.graph)
app.command("list")(specs.list_gallery)
app.command()(specs.new)
app.command()(specs.schema)
app.command("import")(importing.import_bugs)
app.command()(exporting.export)


def main() -> None:
    # The matrices here are too small for BLAS's threads, which would spin from the moment that NumPy is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing makes millions of objects and little garbage; collecting it would take a tenth of a short run.
    gc.set_threshold(500_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("error: this model needs more memory than the machine has", file=sys.stderr)
        sys.exit(2)
    except SystemExit as leaving:
        if leaving.code == _INTERRUPTED:
            # A compile may still be running on another thread, and would crash the interpreter's shutdown.
            sys.stdout.flush()
            os._exit(_INTERRUPTED)
        raise
    finally:
        gc.freeze()
