"""Does what calls.mjs does, with the official Python client."""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters


async def on_progress(progress, total, message):
    print(message, file=sys.stderr, flush=True)


async def main(calls, command, *args):
    async with Client(StdioServerParameters(command=command, args=list(args))) as client:
        print(*(tool.name for tool in (await client.list_tools()).tools))
        for call in json.loads(calls):
            result = await client.call_tool(call["name"], call["arguments"], progress_callback=on_progress)
            print("error" if result.is_error else "ok", json.dumps(result.content[0].text))


asyncio.run(main(*sys.argv[1:]))
