"""Places an order in one process, kills that process while the order waits, and finishes the order in another."""

import multiprocessing
import tempfile
import time
from decimal import Decimal
from pathlib import Path

import externs

import osyflow

PROJECT = Path(__file__).parent
EXTERNS = {"BookCourier": externs.BookCourier, "RefundCard": externs.RefundCard}


def place_and_wait(database, placed):
    with osyflow.open(PROJECT, db=database, externs=EXTERNS) as app:
        app.create("Product", Sku="kettle", Price=Decimal("39.50"), Stock=5)
        order = app.call("Place", reference="A-1", sku="kettle", quantity=2, address="the Lighthouse")
        [payment] = app.find("Payment", Order=order)
        print(f"1. Order A-1 is {order.Status}, and {app.find('Product')[0].Stock} of 5 kettles are left.")
        print(f"   It is waiting for {app.run(order).waiting_for}.")
        print(f"   Its payment of {payment.Amount} is waiting for {app.run(payment).waiting_for}.", flush=True)
        placed.set()
        time.sleep(60)


def pay_and_finish(database):
    with osyflow.open(PROJECT, db=database, externs=EXTERNS) as app:
        [order] = app.find("Order")
        print(f"3. A new process finds the order still {order.Status}. The customer pays.")
        app.call("Pay", reference="A-1", receipt="receipt-1")
        run = app.run(order).wait(timeout=30)
        print(f"4. The order is {run.state}: {run.message}")
        print(f"   The payment was refunded, and {app.find('Product')[0].Stock} of 5 kettles are left. Its history:")
        for entry in run.history:
            print(f"     {entry.At:%H:%M:%S}  {entry.Kind:<12}  {entry.Slot or entry.To}")


def main():
    with tempfile.TemporaryDirectory() as folder:
        database, placed = f"sqlite:///{folder}/shop.db", multiprocessing.Event()
        first = multiprocessing.Process(target=place_and_wait, args=(database, placed))
        first.start()
        if not placed.wait(30):
            raise SystemExit("the order was not placed")
        first.kill()
        first.join()
        print("2. That process has been killed, with no chance to clean up.")
        pay_and_finish(database)


if __name__ == "__main__":
    main()
