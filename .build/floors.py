"""Installs this tree's packages into the running environment, on their lowest dependencies.

contrib/hf takes a turn of its own, with the argument `hf`, since its transformers would lift the
floors of other packages.
"""

import email
import subprocess
import sys
import tempfile
import zipfile
from importlib.metadata import distributions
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


def is_installed(line: str) -> bool:
    wanted = Requirement(line)
    return any(each.version in wanted.specifier for each in distributions(name=wanted.name))


with tempfile.TemporaryDirectory() as folder:
    wheels = build_wheels(Path(folder))
    (hf,) = (wheel for wheel in wheels if "evalhawk_hf-" in wheel.name)
    others = [wheel for wheel in wheels if wheel != hf]
    install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--system-certs"]
    tools = ["-r", ROOT / "tests" / "requirements.txt"]
    if sys.argv[1:] == ["hf"]:
        # uv cannot see the base Python's PyTorch, and would download gigabytes of another.
        held = [
            each for each in floors(hf) if not (each.startswith("torch") and is_installed(each))
        ]
        subprocess.run([*install, *tools, *held, *others], check=True)
    else:
        wheels, held = others, set().union(*map(floors, others))
        subprocess.run([*install, "--resolution", "lowest-direct", *tools, *held], check=True)
    subprocess.run([*install, "--reinstall", "--no-deps", *wheels], check=True)
