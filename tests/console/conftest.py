import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

import osyflow
from osyflow.console import reading
from osyflow.console.site import Site
from tests.console.serving import CHROMIUM_FLAGS, eventually, serve

SHOP = Path(__file__).with_name("shop.osy")


@pytest.fixture(autouse=True)
def patient_pages(monkeypatch):
    """On a busy machine, any search could pass for a slow one."""
    monkeypatch.setattr(Site, "patience", 30)
    monkeypatch.setattr(reading, "_CHEAP_SECONDS", 30)


@pytest.fixture
def open_console(database_url):
    """Serves a program. Its `client` has the operator's token as a bearer."""
    with ExitStack() as stack:

        def opened(path, **options):
            app = stack.enter_context(osyflow.open(path, database_url, **options))
            url, tokens = stack.enter_context(serve(app))
            token = tokens.issue(user=None, operator=True, seconds=600)
            headers = {"authorization": f"Bearer {token}"}
            client = stack.enter_context(httpx.Client(base_url=url, headers=headers, follow_redirects=True))
            return SimpleNamespace(app=app, url=url, tokens=tokens, token=token, client=client)

        yield opened


@pytest.fixture
def shop(open_console):
    """The courier fails for each address in `unreachable`."""
    unreachable = {"Nowhere", "Slow Lane"}

    def book(address):
        if address in unreachable:
            raise ConnectionError("the courier is down")
        return "TRK-1"

    def stuck(reference, address="Nowhere"):
        """An order, and its parcel, whose booking has failed."""
        order = console.app.create("Order", Reference=reference, Address=address, Price=21, Quantity=2)
        console.app.raise_event(order, "Approve", "fine", 0)
        [parcel] = console.app.find("Parcel", Order=order)
        eventually(lambda: any(entry.Kind == "Faulted" for entry in console.app.run(parcel).history))
        return order, parcel

    console = open_console(SHOP, externs={"Book": book})
    console.unreachable, console.stuck = unreachable, stuck
    return console


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if os.environ.get("OSY_REQUIRE_BROWSER") == "1" else pytest.skip)("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser, shop):
    """Signed in. A script's error, or a breach of the content policy, fails the test."""
    problems = []
    with browser.new_context() as context:
        opened = context.new_page()
        opened.on("pageerror", problems.append)
        opened.on("console", lambda said: "Content Security Policy" in said.text and problems.append(said.text))
        opened.goto(f"{shop.url}?token={shop.token}")
        yield opened
    assert not problems
