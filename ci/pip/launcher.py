"""Becomes the program that lies beside this file. It imports nothing, so a torch beside it is left alone."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", "tunefork")
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
