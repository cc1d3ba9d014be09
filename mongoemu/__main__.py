"""The entry point of `mongoemu` and `python -m mongoemu`."""

import gc
import sys


def main() -> int:
    gc.disable()  # importing makes no garbage, so passes over its objects only delay the start
    from mongoemu.launch import cli

    gc.freeze()
    gc.enable()
    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
