import gc
import sys

from mmreg.app.cli import main

if __name__ == "__main__":
    # Importing and compiling make millions of objects that last, which the collector would go through again and again.
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()  # or Python would go through them once more as it exits
    sys.exit(status)
