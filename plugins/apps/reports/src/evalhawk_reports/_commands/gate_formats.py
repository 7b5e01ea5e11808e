"""Writes a gate's outcome as JUnit XML and as Markdown."""

import re
from xml.etree import ElementTree

from evalhawk_analysis import Gate
from evalhawk_sdk import inert

_NOT_XML = re.compile("[\ufffe\uffff]")  # `inert` spells out the other forbidden characters
_MARKUP = re.compile(r"[\\`*_\[\]|~!#$]|(?<=www)\.|:(?=//)", re.IGNORECASE)
# The zero-width space keeps a name from notifying someone when this is posted as a comment.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;"})


def as_junit(gate: Gate, show: int) -> str:
    totals = {
        "tests": str(len(gate.checks)),
        "failures": str(sum(not check.passed for check in gate.checks)),
        "errors": "0",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name=_xml(f"evalhawk {gate.run}"))
    for check in gate.checks:
        case = ElementTree.SubElement(
            suite, "testcase", classname=_xml(check.subject), name=_xml(check.name)
        )
        if check.passed:
            detail = ElementTree.SubElement(case, "system-out")
        else:
            detail = ElementTree.SubElement(case, "failure", message=_xml(check.sentence))
        detail.text = "\n".join(map(_xml, [check.sentence, *check.row_lines(show)]))
    if gate.thresholds:
        ElementTree.SubElement(suite, "system-out").text = _xml(gate.thresholds)
    if gate.warnings:
        ElementTree.SubElement(suite, "system-err").text = _xml("\n".join(gate.warnings))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def as_markdown(gate: Gate, show: int) -> str:
    lines = [
        f"### evalhawk gate: {'passed' if gate.passed else 'FAILED'}",
        "",
        _markdown(f"{gate.sentence} {gate.thresholds}"),
        "",
        "| Result | Subject | Check | Finding |",
        "|---|---|---|---|",
    ]
    for check in gate.checks:
        cells = map(_markdown, (check.subject, check.name, check.sentence))
        lines.append(f"| {'pass' if check.passed else '**FAIL**'} | {' | '.join(cells)} |")
    for check, rows in gate.listed(show):
        if rows:
            lines += ["", f"**{_markdown(f'{check.subject}: {check.name}')}** fails on:", ""]
            lines += [f"- {_markdown(line)}" for line in rows]
    for warning in gate.warnings:
        lines += ["", f"Warning: {_markdown(warning)}"]
    return "\n".join(lines) + "\n"


def _xml(text: str) -> str:
    return _NOT_XML.sub("\ufffd", inert(text))


def _markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(inert(text).split())).translate(_ENTITIES)
