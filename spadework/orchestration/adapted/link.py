"""One shared connection to a Prefect server. The server only keeps history, so its outages never stop a flow."""

import atexit
import ssl
import threading
import time
from collections import deque
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, Self
from uuid import UUID

import httpx
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun, ServerDefaultResultStorage
from prefect.context import SettingsContext, get_settings_context
from prefect.settings import Settings

from spadework.errors import SpadeworkError

_TIMEOUT = httpx.Timeout(15, connect=5)
_CONNECTIONS = 4
_MAX_QUEUED = 20_000
_BATCH = 200
_BATCH_WAIT_S = 0.25
_EXIT_WAIT_S = 3
_BUSY_WAITS_S = (0.02,) * 10 + (0.2,) * 15 + (1,) * 5  # Many short waits: a refused write only needs a gap.
_PAUSE_S = 5
_PAUSE_AFTER_TIMEOUT_S = 60
_BUSY_STATUSES = (408, 429, 502, 503, 504)
EVENTS, LOGS = "/events", "/logs/"

requesting = ContextVar("spadework-prefect-request", default=False)


class Unavailable(Exception):
    """The server did not take a request. The message says why."""


class Busy(Unavailable):
    """Sending the request again soon may help."""


class Refused(Unavailable):
    """Sending the request again would not help."""


def unreachable(client: SyncPrefectClient, cause: object) -> SpadeworkError:
    address = client.api_url.copy_with(userinfo=b"")
    return SpadeworkError(
        f"Cannot use the Prefect server at {address} ({cause}). Start it, check PREFECT_API_URL and "
        "PREFECT_API_AUTH_STRING or your Prefect profile, or unset the URL to use a private server"
    )


def client_arguments(settings: Settings, *, private: bool) -> dict[str, Any]:
    api = settings.api
    options: dict[str, Any] = {}
    if str(api.url).startswith("http://"):
        options["verify"] = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Loading the CA bundle takes 35 ms.
    if private:  # No proxy from the environment sees the password, and a refused connection is not tried again.
        options["transport"] = httpx.HTTPTransport(verify=options["verify"])
    return {
        "api": api.url,
        "auth_string": api.auth_string and api.auth_string.get_secret_value(),
        "api_key": api.key and api.key.get_secret_value(),
        "httpx_settings": options,
    }


class SharedClient(SyncPrefectClient):
    """The client that Prefect's engines see. It answers two questions of every run without a request."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.starting: dict[UUID, FlowRun] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: Any) -> None:
        """It stays open for other threads and later flows."""

    def read_flow_run(self, flow_run_id: UUID) -> FlowRun:
        return self.starting.pop(flow_run_id, None) or super().read_flow_run(flow_run_id)

    def read_server_default_result_storage(self) -> ServerDefaultResultStorage:
        return ServerDefaultResultStorage()  # Spadework's tasks name their own storage.


class Link:
    def __init__(self, settings: Settings, *, private: bool) -> None:
        arguments = client_arguments(settings, private=private)
        arguments["httpx_settings"]["timeout"] = _TIMEOUT
        self.client = SharedClient(**arguments)
        self.reached = private
        self.flow_ids: dict[str, UUID] = {}
        self._turn = threading.Semaphore(_CONNECTIONS)  # The pool's own queue is slow when it is long.
        self._one_at_a_time = threading.Semaphore(1)
        self._paused_until = 0.0
        self._process = ""
        self._queue: deque[tuple[str, bytes]] = deque()
        self._queued = threading.Event()
        self._hurry = threading.Event()
        self._attempted = threading.Condition()
        # The sender keeps the settings of this moment, but not the caller's run or its parameters.
        threading.Thread(target=self._send_forever, args=(settings,), name="spadework-prefect", daemon=True).start()
        atexit.register(self.flush, _EXIT_WAIT_S)

    def send(self, path: str, body: bytes, method: str = "POST") -> Any:
        """The server's reply. A stock server on SQLite is often busy for a moment, which is worth a short wait."""
        for wait_s in _BUSY_WAITS_S:
            try:
                return self._request(method, path, body)
            except Busy:
                self._turn = self._one_at_a_time  # Rival writes are what keeps SQLite busy.
                time.sleep(wait_s)
        try:
            return self._request(method, path, body)
        except Busy:
            self._paused_until = time.monotonic() + _PAUSE_S
            raise

    def _request(self, method: str, path: str, body: bytes) -> Any:
        """After a failure, requests fail at once for a while, so that not every flow waits to find it out."""
        with self._turn:
            if self.reached and time.monotonic() < self._paused_until:
                raise Unavailable("it is not answering")
            token = requesting.set(True)
            try:
                response = self.client._client.request(
                    method, path, content=body, headers={"Content-Type": "application/json"}
                )
                reply = response.json() if response.content else None
            except httpx.HTTPStatusError as error:
                status = error.response.status_code
                raise (Busy if status in _BUSY_STATUSES else Refused)(f"HTTP {status}") from error
            except (httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError) as error:
                raise Busy("it closed the connection") from error  # As Prefect's server does after each 503.
            except httpx.HTTPError as error:
                stalled = isinstance(error, httpx.TimeoutException)
                self._paused_until = time.monotonic() + (_PAUSE_AFTER_TIMEOUT_S if stalled else _PAUSE_S)
                raise Unavailable(str(error) or type(error).__name__) from error
            except ValueError as error:
                raise Refused("its reply is not Prefect's") from error
            finally:
                requesting.reset(token)
        self.reached = True
        return reply

    def send_or_queue(self, path: str, body: bytes) -> None:
        try:
            self.send(path, body)
        except Refused:
            return
        except Unavailable:
            self.queue(path, body)

    def queue(self, path: str, body: bytes) -> None:
        """Send in the background, and again after an outage. In a long outage, what does not fit is dropped."""
        if len(self._queue) < _MAX_QUEUED:
            self._queue.append((path, body))
        self._queued.set()

    def follow(self, process: str) -> None:
        """A restarted private server is ready now, and may have a new database."""
        if process != self._process:
            self._process, self._paused_until, self.flow_ids = process, 0, {}

    def flush(self, timeout_s: float) -> None:
        """Wait until the queue is empty, the server has failed or the time is up."""
        with self._attempted:
            if self._queue:
                self._hurry.set()
                self._attempted.wait(timeout_s)

    def _send_forever(self, settings: Settings) -> None:
        SettingsContext.__var__.set(
            SettingsContext.model_construct(profile=get_settings_context().profile, settings=settings)
        )
        while self._queued.wait():
            self._hurry.wait(_BATCH_WAIT_S)
            self._hurry.clear()
            self._queued.clear()
            try:
                while self._queue:
                    self._send_batch()
            except Unavailable:
                self._queued.set()
            with self._attempted:
                self._attempted.notify_all()

    def _send_batch(self) -> None:
        """Items leave the queue only once they are delivered, and only on this thread."""
        path, body = self._queue[0]
        count = 1
        if path in (EVENTS, LOGS):
            while count < min(len(self._queue), _BATCH) and self._queue[count][0] == path:
                count += 1
            body = b"[" + b",".join(self._queue[index][1] for index in range(count)) + b"]"
        with suppress(Refused):
            self.send(path, body)
        for _ in range(count):
            self._queue.popleft()
