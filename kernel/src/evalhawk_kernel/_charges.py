"""What a call to a model is billed for."""

from collections.abc import Mapping

from attrs import Factory, frozen

from ._defaults import new_dict


@frozen(kw_only=True, slots=False)
class Charge:
    """A call's billable tokens. They are stored, so that another price can be applied later."""

    model: str = ""  # as the user named it, or the address of an endpoint that has no model
    input_tokens: float | None = None
    output_tokens: float | None = None
    cache_read: float = 0  # this and the next are parts of `input_tokens`
    cache_written: float = 0
    cache_written_1h: float = 0  # the part of `cache_written` that is kept for an hour
    tier: Mapping[str, str] = Factory(new_dict)  # such as {"service_tier": "flex"}
    stated: float | None = None  # the dollars that the server says it charged
    calls: float = 1  # how many such calls: a fraction when several verdicts share one
    price: str = ""  # names the price that gave `cost`
    cost: float | None = None  # US dollars for all `calls`
