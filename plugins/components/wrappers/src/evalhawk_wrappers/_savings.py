"""The `cost-saved` metric: prices the strong calls a cascade spared by those that it made."""

import math
from functools import partial
from statistics import fmean

from evalhawk_kernel import Estimate, MetricInfo, Observations


class CostSaved:
    """Dollars a row, net of the cheap judge. Absent unless each strong answer states its cost."""

    def describe(self) -> dict[str, MetricInfo]:
        # They suit no criterion in general: only a cascade reports them.
        info = partial(MetricInfo, unit="dollars", criteria=())
        return {
            "cost_saved": info(title="Cost saved a row", better="higher"),
            "cheap_cost": info(title="Cost of a cheap call", better="lower"),
            "strong_cost": info(title="Cost of a strong call", better="lower"),
        }

    def measure(self, observations: Observations, /) -> dict[str, Estimate]:
        measures = observations.measures
        if "cost_saved" in measures or not {"escalated", "strong_cost"} <= set(measures):
            return {}
        escalated, strong = measures["escalated"], measures["strong_cost"]
        bills = [cost for cost in strong if not math.isnan(cost)]
        unbilled = any(
            sent == 1 and math.isnan(cost) and status != "error"
            for sent, cost, status in zip(escalated, strong, observations.statuses, strict=True)
        )
        if unbilled or not bills:
            return {}
        judged = [sent for sent in escalated if not math.isnan(sent)]
        spent = math.fsum(cost for cost in measures.get("cheap_cost", ()) if not math.isnan(cost))
        estimate = Estimate(
            value=(judged.count(0) * fmean(bills) - spent) / len(judged),
            low=None,  # no interval, since the escalated rows are not a random sample
            high=None,
            n=len(judged),
            method="mean-strong-cost",
            note=f"Dollars a row, if the spared calls cost as much as the {len(bills):,} made.",
        )
        return {"cost_saved": estimate}
