"""Python runs this at the start of every process that a test starts: conftest.py puts this folder on PYTHONPATH."""

import atexit
import gc

# Importing and compiling make millions of objects that last, which the collector would go through again and again.
gc.set_threshold(100_000)
atexit.register(gc.freeze)  # or it would go through them all once more as the process ends
