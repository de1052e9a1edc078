"""The `regretlab` process."""

import atexit
import gc

from regretlab.cli import main


def run() -> None:
    # Otherwise Python ends by searching every library's objects for garbage, which is slow.
    atexit.register(gc.freeze)
    main(prog_name="regretlab")


if __name__ == "__main__":
    run()
