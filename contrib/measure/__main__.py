"""Calls `main` of the module that the first argument names, and ends as a Unix command does."""

import importlib
import signal
import sys

from measure.command import Failure

name, *arguments = sys.argv[1:]
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
try:
    importlib.import_module(f"measure.{name}").main(arguments)
except Failure as failure:
    print(f"{name}: {failure}", file=sys.stderr)
    sys.exit(2)
except KeyboardInterrupt:
    sys.exit(128 + signal.SIGINT)
