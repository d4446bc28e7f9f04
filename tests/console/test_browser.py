"""An operator's day, in a real browser."""

from decimal import Decimal

import pytest
from playwright.sync_api import expect

on_one_database = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
expect.set_options(timeout=20_000)


def test_a_newcomer_creates_a_row_and_answers_its_event(page, shop):
    assert "token" not in page.url
    shop.app.create("Customer", Name="Ada")
    page.get_by_role("link", name="New Order").click()
    page.get_by_label("Reference").fill("<b>SO-1</b>")
    page.get_by_label("Customer").select_option(label="Ada")
    page.get_by_label("Price").fill("12.50")
    page.get_by_label("Promised").fill("2031-05-06T07:08")
    page.get_by_role("button", name="Create Order").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("<b>SO-1</b>")
    expect(page.locator("#sentence")).to_contain_text("Waiting for the event Approve, Refuse or Remark")
    expect(page.locator("#row")).to_contain_text("2031-05-06 07:08:00 UTC")

    page.locator("summary", has_text="Approve").click()
    page.get_by_label("discount").fill("2.25")
    page.get_by_role("button", name="Raise Approve").click()
    expect(page.locator("#sentence")).to_have_text("Succeeded in Done.")
    expect(page.locator("#timeline")).to_contain_text("Raised by an operator.")
    expect(page.locator(".node.current")).to_have_text("Done")
    assert shop.app.find("Order")[0].Price == Decimal("10.25")


def test_an_operator_finds_a_faulted_run_and_retries_it(page, shop):
    order, parcel = shop.stuck("SO-1")
    page.reload()
    page.get_by_role("link", name="Faulted 1").click()
    page.get_by_role("link", name=f"Parcel {str(parcel.Id)[-8:]}").click()
    expect(page.locator(".line.here")).to_contain_text("Book(this.Item.Address)")
    shop.unreachable.clear()
    page.get_by_role("button", name="Retry now").click()
    expect(page.locator("#timeline")).to_contain_text("Retried by an operator.")
    assert shop.app.run(order).wait(20).status == "Succeeded"


@on_one_database
def test_signing_out_and_in_again_returns_to_the_page_that_was_asked_for(page, shop):
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading")).to_have_text("Sign in to Osyflow")
    page.goto(f"{shop.url}/workflows/Ordering")
    page.get_by_label("Operator token").fill(shop.token)
    page.keyboard.press("Enter")
    page.locator(".node[data-state=Review]").click()
    expect(page.get_by_label("State")).to_have_value("Review")


@on_one_database
def test_a_page_updates_itself_and_keeps_what_is_being_typed(page, shop):
    order = shop.app.create("Order", Reference="SO-1")
    page.goto(f"{shop.url}/runs/Ordering/{order.Id}")
    page.locator("summary", has_text="Refuse").click()
    page.get_by_label("reason").fill("half a thou")
    shop.app.raise_event(order, "Remark", ["from", "elsewhere"])
    expect(page.locator("#row")).to_contain_text("from / elsewhere")
    expect(page.get_by_label("reason")).to_have_value("half a thou")
    expect(page.get_by_label("reason")).to_be_focused()


@on_one_database
def test_runs_are_picked_by_keyboard_and_stopped_only_after_a_question(page, shop):
    orders = [shop.app.create("Order", Reference=f"SO-{number}") for number in range(3)]
    page.goto(f"{shop.url}/runs")
    for key in "jxjjx":
        page.keyboard.press(key)
    expect(page.locator("#picked")).to_have_text("2 selected")
    page.get_by_role("button", name="Stop…").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Stop 2 runs?")
    assert {shop.app.run(order).status for order in orders} == {"Running"}
    page.get_by_role("button", name="Stop 2 runs").click()
    expect(page.get_by_role("status")).to_have_text("Stopped 2 runs.")
    assert [shop.app.run(order).status for order in orders] == ["Cancelled", "Running", "Cancelled"]


@on_one_database
def test_pages_fit_a_phone_and_keep_the_chosen_theme(page, shop):
    order, parcel = shop.stuck("W" * 60)
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("button", name="Switch between light and dark").click()
    paths = ["", "/runs", "/workflows/Ordering", "/data", "/data/Order", f"/data/Order/{order.Id}", "/data/Parcel/new"]
    for path in (*paths, f"/runs/Ordering/{order.Id}", f"/runs/Delivery/{parcel.Id}"):
        page.goto(shop.url + path)
        assert page.locator("html").evaluate("html => html.scrollWidth") == 360, path
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
