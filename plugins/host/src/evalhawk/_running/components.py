"""What a run keeps of each judge or target that it calls."""

from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar, Literal

import attrs

from evalhawk_kernel import Criterion
from evalhawk_sdk import AdaptedJudge
from evalhawk_sdk.internal.calling.targets import AdaptedTarget

from .._config.specs import Spec
from .._results.money import title_of
from .._wiring.catalogue import PluginCatalogue


@attrs.frozen(kw_only=True, eq=False)
class RunComponent:
    """A judge, target or async perturbation, built, adapted and fingerprinted once."""

    kind: ClassVar[Literal["judge", "target", "perturbation"]]
    gives: ClassVar[Literal["verdicts", "outputs", "rewrites"]]
    name: str
    adapted: AdaptedJudge | AdaptedTarget
    spec: Spec  # with the catalogue, it builds the component again in another process
    catalogue: PluginCatalogue

    @cached_property
    def title(self) -> str:
        return title_of(self.kind, self.name)

    def collections(self, run_id: str) -> Mapping[Criterion, str]:
        """Return where a run keeps this component's results, by criterion."""
        raise NotImplementedError
