"""Writes the wheel of every package into a folder, ready for `pip install --find-links`."""

import os
import sys
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).resolve().parents[1]


def build_wheels(folder: Path) -> list[Path]:
    os.environ["EVALHAWK_RELEASE"] = "1"
    folders = ("kernel", "plugins/*", "plugins/*/*", "contrib/*")
    packages = [ROOT, *(package for folder in folders for package in ROOT.glob(folder))]
    return [
        Path(wheel)
        for package in sorted(packages)
        if (package / "pyproject.toml").exists()
        for wheel in WheelBuilder(str(package)).build(directory=str(folder), versions=["standard"])
    ]


if __name__ == "__main__":
    print(*build_wheels(Path(sys.argv[1])), sep="\n")
