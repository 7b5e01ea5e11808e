"""The runs that a form offers."""

from evalhawk import Run, Workspace


def with_targets(workspace: Workspace) -> list[Run]:
    """Return the runs, the latest first, each followed by its targets if it has several."""
    return [
        each
        for run in reversed(workspace.runs())
        for each in ([run, *run.by_target()] if len(run.targets) > 1 else [run])
    ]
