"""What happened: read from the feed, or received by a webhook."""

from collections.abc import Iterator, Mapping
from typing import Any

from standardwebhooks import Webhook, WebhookVerificationError

from .answers import Event, parse
from .errors import Error
from .transport import Place

WAIT_SECONDS = 25


class Feed:
    """Events in order. It ends when it has caught up, unless it follows."""

    def __init__(self, place: Place, after: str | None, follow: bool, filters: dict[str, Any]) -> None:
        self._place, self._follow, self._filters = place, follow, filters
        self.cursor = after
        """Where to go on from. It never passes an event that you have not finished with."""

    def pages(self) -> Iterator[tuple[list[Event], str]]:
        """Each with the cursor after it. Store that in the transaction of your work, and it is done exactly once."""
        while True:
            page = self._place.get(
                after=self.cursor, wait=WAIT_SECONDS if self._follow else None, **self._filters
            )
            yield [Event(item) for item in page["items"]], page["next"]
            self.cursor = page["next"]
            if not (page["more"] or self._follow):
                return

    def __iter__(self) -> Iterator[Event]:
        return (event for events, _ in self.pages() for event in events)


def verify_webhook(secret: str, body: bytes, headers: Mapping[str, str]) -> Event:
    """The event in a request's raw body. One that Attaché did not sign just now is an Error, `invalid_signature`."""
    webhook = Webhook(secret)
    try:
        webhook.verify(body, dict(headers))
    except (WebhookVerificationError, ValueError) as cause:
        raise Error(f"This request is not from Attaché: {cause}", "invalid_signature") from cause
    return Event(parse(body))
