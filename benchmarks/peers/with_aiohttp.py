"""The floor: no checkpoints, checks or accounting. Arguments: folder, URL, concurrency, instruction."""

import asyncio
import csv
import json
import sys
from pathlib import Path

import aiohttp

folder, url, concurrency, instruction = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), sys.argv[4]


async def main():
    async def work():
        for row in rows:
            body = {"model": "m", "messages": [{"role": "user", "content": f"{instruction}\n\n{row['text']}"}]}
            async with session.post(f"{url}/chat/completions", json=body) as reply:
                values = json.loads((await reply.json())["choices"][0]["message"]["content"])
            writer.writerow([row["id"], values["number"]])

    with (folder / "in.csv").open() as source, (folder / "out.csv").open("w") as out:
        rows, writer = csv.DictReader(source), csv.writer(out)
        writer.writerow(["id", "number"])
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            await asyncio.gather(*(work() for _ in range(concurrency)))


asyncio.run(main())
