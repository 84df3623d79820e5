"""The endpoints."""

from typing import Literal

import orjson
from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from starlette.requests import ClientDisconnect

from spadework import limits
from spadework.errors import InputError, SpadeworkError
from spadework.keys import digest
from spadework.server.access import Key
from spadework.server.body import read_body
from spadework.server.errors import ApiError, bad_parameter
from spadework.server.replies import finished, streamed
from spadework.server.runner import Runner
from spadework.server.store import Attempt, stored_response, update_response
from spadework.server.transcript import Json, opening, whole

METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "HEAD"]
RETRIEVE_PARAMETERS = {"stream", "starting_after", "format"}


def build_app(runner: Runner, key: Key) -> FastAPI:
    async def authorize(request: Request) -> None:
        key.require(request.headers.get("authorization", ""))

    app = FastAPI(openapi_url=None, dependencies=[Depends(authorize)])
    responses = _responses(runner)
    for prefix in ("/v1/agent", "/v1/responses"):
        app.include_router(responses, prefix=prefix)
    for kind in (SpadeworkError, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _refuse)

    @app.get("/v1/models")
    def models() -> Response:
        names = runner.policy.models()
        data = [{"id": name, "object": "model", "created": 0, "owned_by": name.partition("/")[0]} for name in names]
        return _json({"object": "list", "data": data})

    @app.api_route("/{path:path}", methods=METHODS)
    async def unsupported(request: Request) -> Response:
        raise ApiError(f"{request.method} {request.url.path[:200]} is not supported", status=404)

    return app


def _responses(runner: Runner) -> APIRouter:
    router = APIRouter()

    @router.post("")
    async def create(request: Request) -> Response:
        body, fingerprint = await run_in_threadpool(read_body, await _bytes(request))
        response = await run_in_threadpool(runner.submit, body, _attempt(request, fingerprint))
        run_id = response.run.run_id
        if body.stream:
            return await streamed(runner, run_id, request)
        if not body.background:
            return _json(await finished(runner, run_id, request))
        await run_in_threadpool(update_response, run_id, delivered=1)
        return _json(await run_in_threadpool(whole, response) if response.is_over else opening(response, "queued"))

    @router.get("/{response_id}")
    async def retrieve(
        request: Request,
        response_id: str,
        stream: bool = False,
        starting_after: int | None = None,
        format: Literal["default"] = "default",
    ) -> Response:
        if unknown := sorted(request.query_params.keys() - RETRIEVE_PARAMETERS):
            raise bad_parameter(unknown[0][:100], "this parameter is not supported")
        if starting_after is not None and (starting_after < -1 or not stream):
            raise bad_parameter("starting_after", "it takes the number of an event, and needs stream=true")
        response = await run_in_threadpool(lambda: runner.wanted(stored_response(response_id)))
        if stream:
            return await streamed(
                runner, response.run.run_id, request, -1 if starting_after is None else starting_after
            )
        return _json(await run_in_threadpool(whole, response))

    @router.post("/{response_id}/cancel")
    def cancel(response_id: str) -> Response:
        runner.cancel(stored_response(response_id))
        return _json({"response_id": response_id, "status": "cancelling"})

    return router


async def _bytes(request: Request) -> bytes:
    too_large = ApiError(f"The request is larger than {limits.REQUEST_BYTES:,} bytes", status=413)
    if int(request.headers.get("content-length", 0)) > limits.REQUEST_BYTES:
        raise too_large
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > limits.REQUEST_BYTES:
            raise too_large
    return bytes(data)


def _attempt(request: Request, fingerprint: str) -> Attempt:
    key, retries = request.headers.get("idempotency-key"), request.headers.get("x-stainless-retry-count", "")
    return Attempt(fingerprint, digest(key) if key else None, int(retries[:6]) if retries.isdecimal() else 0)


async def _refuse(_: Request, error: Exception) -> Response:
    match error:
        case ApiError():
            refusal = error
        case RequestValidationError():
            refusal = bad_parameter(str(error.errors()[0]["loc"][-1]), error.errors()[0]["msg"])
        case SpadeworkError():
            refusal = ApiError(str(error), status=400 if isinstance(error, InputError) else 500)
        case _:
            refusal = ApiError("The server failed; its log says why", status=500)
    return _json(refusal.body, refusal.status, refusal.headers)


def _json(value: Json, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(orjson.dumps(value), status, headers, "application/json")
