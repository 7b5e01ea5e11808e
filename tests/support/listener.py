"""A run context that records what a component tells it."""

from contextlib import contextmanager

from evalhawk_sdk.internal.calling.context import running


class Listener:
    concurrency = 16

    def __init__(self):
        self.paced = 0
        self.retries = []  # (cause, delay)
        self.messages = set()

    async def recall(self, request):
        return None

    def remember(self, request, reply):
        pass

    async def spend(self, dollars):
        return True

    async def pace(self):
        self.paced += 1

    def retrying(self, cause, delay):
        self.retries.append((cause, delay))

    def inform(self, message):
        self.messages.add(message)

    warn = inform


@contextmanager
def listening():
    listener = Listener()
    with running(listener):
        yield listener
