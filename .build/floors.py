"""Installs this tree's packages into the running environment, on their lowest dependencies."""

import email
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from packaging.requirements import Requirement
from wheels import ROOT, build_wheels


def floors(wheel: Path) -> set[str]:
    """Return what a wheel and its extras need from other projects, each held at its floor.

    Unless it is held, another library can lift a floor, which would then go untested.
    """
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
        lines = email.message_from_bytes(archive.read(name)).get_all("Requires-Dist", [])
    held = set()
    for requirement in map(Requirement, lines):
        if not requirement.name.startswith("evalhawk"):
            if not any(bound.operator == ">=" for bound in requirement.specifier):
                sys.exit(f"{wheel.name} needs {requirement.name} with no floor. Give it one.")
            requirement.marker = None
            held.add(str(requirement).replace(">=", "=="))
    return held


with tempfile.TemporaryDirectory() as folder:
    # contrib/hf needs PyTorch, and its transformers would lift the floors of other packages.
    wheels = [wheel for wheel in build_wheels(Path(folder)) if "evalhawk_hf-" not in wheel.name]
    install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--system-certs"]
    lowest = ["--resolution", "lowest-direct", "-r", ROOT / "tests" / "requirements.txt"]
    subprocess.run([*install, *lowest, *set().union(*map(floors, wheels))], check=True)
    subprocess.run([*install, "--reinstall", "--no-deps", *wheels], check=True)
