"""A relay to PostgreSQL or a bucket that cuts connections, and loses the answers to commits."""

import random
import re
from collections import Counter
from collections.abc import Callable

from proxies.relay import Relay

CUT_ONE_IN, LOSE_ONE_IN = 5000, 1000
RECORD_LOCK = re.compile(rb"(?<=record/)[0-9a-f]{8}")


class Faulty(Relay):
    def __init__(self, port: int) -> None:
        super().__init__(port)
        self.tally: Counter[str] = Counter()
        self.is_on = False
        self.removes_record_locks = False

    def strikes(self, one_in: int) -> bool:
        return self.is_on and random.randrange(one_in) == 0

    def watchers(self) -> tuple[Callable[[bytes], None], Callable[[bytes], None]]:
        loses_answer = False

        def fail(fault: str) -> None:
            self.tally[fault] += 1
            raise ConnectionAbortedError

        def from_client(chunk: bytes) -> None:
            nonlocal loses_answer
            if self.strikes(CUT_ONE_IN):
                fail("connections cut")
            loses_answer |= chunk.endswith(b"COMMIT\0") and self.strikes(LOSE_ONE_IN)

        def from_server(chunk: bytes) -> None:
            if loses_answer and b"COMMIT\0" in chunk:
                fail("commit replies lost")
            if self.strikes(CUT_ONE_IN):
                fail("connections cut")

        return from_client, from_server

    def passed_on(self, chunk: bytes) -> bytes:
        """Each transaction locks a name of its own, which is as if the record had no lock."""
        return (
            RECORD_LOCK.sub(random.randbytes(4).hex().encode(), chunk) if self.removes_record_locks else chunk
        )
