"""One round of dispatching. It runs off the event loop, on copies of the nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from edgerig_gateway.dispatch.contract import Completion, Dispatcher, Node, Request


@dataclass(slots=True)
class RoundResult:
    choices: list[tuple[Request, str | None]]  # None where no worker has room
    probabilities: Mapping[str, float]


def dispatch_round(
    dispatcher: Dispatcher,
    completions: Sequence[Completion],
    requests: Sequence[Request],
    nodes: Sequence[Node],
    now_us: int,
) -> RoundResult:
    for completion in completions:
        dispatcher.learn(completion)
    fog = [node for node in nodes if node.offer.place == "fog"]
    cloud = [node for node in nodes if node.offer.place == "cloud"]
    unplaced = {request.ticket: request for request in requests}
    choices: list[tuple[Request, str | None]] = []
    for given, node in dispatcher.place(requests, fog, cloud, now_us):
        request = unplaced.pop(given.ticket, None)
        if request is None:
            raise ValueError(f"it placed ticket {given.ticket} twice, or made it up")
        if node is None:
            node = last_resort(nodes, request)
        elif node not in nodes or not node.fits(request):
            raise ValueError(f"it placed ticket {request.ticket} on a worker with no room for it")
        if node is not None:
            node.reserve(request, now_us)
        choices.append((request, node.name if node else None))
    if unplaced:
        raise ValueError(f"it left {len(unplaced)} of {len(requests)} requests without an answer")
    return RoundResult(choices, {name: float(p) for name, p in dispatcher.probabilities().items()})


def last_resort(nodes: Sequence[Node], request: Request) -> Node | None:
    """The least loaded cloud node with room or, failing that, the least loaded fog node."""
    return min(
        (node for node in nodes if node.fits(request)),
        key=lambda node: (node.offer.place == "fog", len(node.held) / node.cores),
        default=None,
    )
