"""Keeps a delete from removing the rows of a run that is starting, and has no record yet."""

import contextlib
import json
import secrets
from collections.abc import Generator, Iterable, Mapping

from evalhawk_kernel import Store, StoreError

from .runs import going_here, is_alive, sign_of_life
from .schema import CLAIMS, DatasetRecord


@contextlib.contextmanager
def claiming(store: Store, datasets: Iterable[DatasetRecord]) -> Generator[None]:
    """Claim the datasets' rows. A delete either sees this, or ends before they are looked for."""
    key, rows = secrets.token_hex(12), [each.collection for each in datasets]
    going_here.add(key)
    try:
        store.append([(CLAIMS, key, json.dumps({**sign_of_life(), "rows": rows}))])
        yield
    finally:
        going_here.discard(key)
        with contextlib.suppress(StoreError):  # the claim also ends with this process
            store.append([(CLAIMS, key, "{}")])


def standing_claims(stored: Mapping[str, str]) -> dict[str, list[str]]:
    """Return the collections of rows of each claim whose run is still going."""
    claims = {key: json.loads(text) for key, text in stored.items()}
    return {key: claim["rows"] for key, claim in claims.items() if claim and is_alive(key, claim)}
