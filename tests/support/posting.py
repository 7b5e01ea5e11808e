"""Calls through the HTTP client from code that is not async."""

import asyncio

from evalhawk_kernel import CallError

OK = {"ok": True}


def post(client, body=OK):
    return asyncio.run(client.post("call", body))


def post_all(client, rows, concurrency=4):
    """Return each row's JSON or CallError."""

    async def main():
        slots = asyncio.Semaphore(concurrency)

        async def one(row):
            async with slots:
                try:
                    return (await client.post("call", {"row": row})).json
                except CallError as failure:
                    return failure

        return await asyncio.gather(*map(one, rows))

    return asyncio.run(main())
