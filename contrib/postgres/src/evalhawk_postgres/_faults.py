"""Explains a failure of PostgreSQL, with its remedy."""

import psycopg
from psycopg import errors

from evalhawk_kernel import StoreError

from ._address import Address

_RESUME = "then repeat the command to resume."
_REMEDIES: dict[type[psycopg.Error], str] = {
    errors.DiskFull: f"All that was saved is safe. Free some space on the server, {_RESUME}",
    errors.LockNotAvailable: f"Another session keeps its table locked. End that session, {_RESUME}",
    errors.InsufficientPrivilege: (
        "The role needs CREATE on the schema the first time, and after that SELECT, INSERT and "
        "UPDATE on the evalhawk tables. Deleting also needs DELETE."
    ),
    errors.ReadOnlySqlTransaction: "Name the primary server, and a role that may write.",
    errors.InvalidSchemaName: "Create the schema that the search_path names.",
    errors.DuplicateTable: "That table is another program's. Use another database or schema.",
    errors.ProgramLimitExceeded: "Keep the names of runs and criteria under 2,000 bytes.",
}


def cause_of(error: psycopg.Error) -> str:
    text = error.diag.message_primary or str(error).strip().partition("\n")[0]
    return " ".join(text.split()).rstrip(".")


def explained(address: Address, error: psycopg.Error) -> StoreError:
    remedy = _REMEDIES.get(type(error), "")
    return StoreError(f"The store {address} failed ({cause_of(error)}). {remedy}".strip())


def unreachable(address: Address, error: psycopg.Error) -> StoreError:
    return StoreError(
        f"The store {address} cannot be opened ({cause_of(error)}). Check that the server is "
        "running, that the database exists (`createdb` makes one), and the user and password."
    )


def still_unreachable(address: Address, error: psycopg.Error, seconds: float) -> StoreError:
    return StoreError(
        f"The store {address} did not come back within {seconds:g} s ({cause_of(error)}). "
        f"All that was saved is safe. Start the server, {_RESUME}"
    )
