"""`python -m src.run`: `lrsweep run` on this checkout's conf/."""

import sys
from pathlib import Path

from lrsweep.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]], conf=Path(__file__).resolve().parents[1] / "conf")
