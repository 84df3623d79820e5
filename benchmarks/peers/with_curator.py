"""The screening job in Curator. It runs in Curator's own environment."""

import csv
import sys
from pathlib import Path

from bespokelabs import curator
from pydantic import BaseModel

folder, url, concurrency, instruction = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), sys.argv[4]


class Firm(BaseModel):
    number: int
    listed: bool


class Screener(curator.LLM):
    response_format = Firm

    def prompt(self, input):
        return f"{instruction}\n\n{input['text']}"

    def parse(self, input, response):
        return {"id": input["id"], **response.model_dump()}


unlimited = {"max_requests_per_minute": 10**8, "max_tokens_per_minute": 10**11}
options = {"base_url": url, "max_concurrent_requests": concurrency, **unlimited}
with (folder / "in.csv").open() as source:
    rows = list(csv.DictReader(source))
Screener(model_name="gpt-4o-mini", backend="openai", backend_params=options)(rows).dataset.to_csv(folder / "out.csv")
