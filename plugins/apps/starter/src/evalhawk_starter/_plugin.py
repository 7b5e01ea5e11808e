"""Describes this plugin's components without importing them."""

from evalhawk_kernel import Component, hookimpl


@hookimpl
def evalhawk_components() -> list[Component]:
    return [
        Component(
            kind="command",
            name="demo",
            summary="Compare three judges, with no key, network or model download",
            factory="evalhawk_starter._demo:demo",
        ),
        Component(
            kind="command",
            name="init",
            summary="Write a small project to edit",
            factory="evalhawk_starter._init:init",
        ),
    ]
