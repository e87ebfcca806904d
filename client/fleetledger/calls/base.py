"""The shapes that calls share."""

import copy
from collections.abc import Sequence
from typing import Any, TypeVar

from google.protobuf.message import Message

from fleetledger.decoding import decode
from fleetledger.dispatcher import Dispatcher
from fleetledger.futures import Future
from fleetledger.listing import Listing
from fleetledger.results import Confirmation

T = TypeVar("T")


def _payload(response: Any) -> Any:
    """Most responses only wrap their first field."""
    return getattr(response, response.DESCRIPTOR.fields[0].name)


def _decode_each(result_class: type[T], response: Message) -> list[T]:
    return [decode(result_class, message) for message in _payload(response)]


class Calls:
    _dispatcher: Dispatcher

    def _nothing(self, request: Message) -> Future[None]:
        return self._dispatcher.submit(request, lambda _: None)

    def _confirm(self, request: Message) -> Future[Confirmation]:
        return self._one(request, Confirmation)

    def _one(self, request: Message, result_class: type[T]) -> Future[T]:
        return self._dispatcher.submit(request, lambda r: decode(result_class, _payload(r)))

    def _whole(self, request: Message, result_class: type[T]) -> Future[T]:
        return self._dispatcher.submit(request, lambda r: decode(result_class, r))

    def _many(self, request: Message, result_class: type[T]) -> Future[list[T]]:
        return self._dispatcher.submit(request, lambda r: _decode_each(result_class, r))

    def _pages(self, first_request: Any, result_class: type[T]) -> Listing[T]:
        def fetch(page_token: str) -> Future[tuple[Sequence[T], str | None]]:
            request = copy.deepcopy(first_request)
            request.page_token = page_token
            return self._dispatcher.submit(
                request, lambda r: (_decode_each(result_class, r), r.next_page_token or None)
            )

        return Listing(fetch)
