"""`python -m src.run`: `lrsweep run` on this checkout's conf/."""

import sys

if __name__ == "__main__":
    if not sys.flags.safe_path:  # no file in the current folder may stand in for a library
        sys.path.append(sys.path.pop(0))
    from pathlib import Path

    from lrsweep.cli import main

    main(["run", *sys.argv[1:]], conf=Path(__file__).resolve().parents[1] / "conf")
