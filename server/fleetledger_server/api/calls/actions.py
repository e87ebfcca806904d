"""The log of who did what."""

from fleetledger.v1 import report_pb2 as pb
from fleetledger_server.api import replies, requests
from ledger_core.ledger import Context
from ledger_core.reports.actions import actions


def list_actions(context: Context, request: pb.ListActionsRequest) -> pb.ListActionsResponse:
    token_id = requests.minted_id("token_id", request.token_id) if request.token_id else 0
    page = actions(context, request.owner_id, token_id, request.page_size, request.page_token)
    listed = [
        pb.Action(
            time=replies.timestamp(each.time),
            token_id=replies.text_id(each.token_id),
            actor=each.actor,
            method=each.method,
            owner_id=each.owner_id,
            summary=each.summary,
        )
        for each in page.items
    ]
    return pb.ListActionsResponse(actions=listed, next_page_token=page.next_token)
