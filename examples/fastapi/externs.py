"""The Python side of app.osy's `extern` functions. Real ones might call a classifier and a language model."""

import asyncio
import re
import textwrap


def Screen(text):
    """A `def` runs on a pool thread, so it may block. The dict becomes a `Screening`."""
    if link := re.search(r"https?://\S+", text):
        return {"Clean": False, "Reason": f"It links to {link[0]}"}
    return {"Clean": True, "Reason": None}


async def Summarise(text):
    """An `async def` runs on an event loop of Osyflow's own."""
    return await asyncio.to_thread(textwrap.shorten, text, width=60, placeholder="...")
