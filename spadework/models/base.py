"""What every model offers."""

from abc import ABC, abstractmethod

from spadework.models.messages import Reply, Request
from spadework.models.prices import tariff_for
from spadework.spending.gate import gate_for


class Model(ABC):
    def __init__(self, name: str) -> None:
        self.name = name
        self.provider, _, self.wire_name = name.partition("/")
        self.tariff = tariff_for(name)
        self.gate = gate_for(self.provider)

    @abstractmethod
    async def send(self, request: Request, max_output_tokens: int) -> Reply:
        """One attempt. Failures are the `CallError` family."""

    async def window_tokens(self) -> int:
        return self.tariff.window_tokens or 128_000
