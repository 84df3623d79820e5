"""The conversation that `previous_response_id` stands for."""

from spadework.flows.requests import StoredRequest
from spadework.server.annotations import without_markers
from spadework.server.errors import bad_parameter, blaming
from spadework.server.store import stored_response


def conversation_upto(response_id: str) -> list[tuple[str, str]]:
    with blaming("previous_response_id", "not_found"):
        response = stored_response(response_id)
    if (answer := response.answer) is None:
        raise bad_parameter("previous_response_id", f"that response is {response.status}, not completed")
    request = StoredRequest.model_validate_json(response.run.request)
    sources = ", ".join(dict.fromkeys(cited.url for cited in answer.citations))
    text = without_markers(answer) + (f"\n(This drew on: {sources})" if sources else "")
    return [*request.plan.conversation, ("user", request.question), ("assistant", text)]
