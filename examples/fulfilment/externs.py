"""Stand-ins for a courier's and a card processor's APIs. Real ones would pass the key on, to make a repeat harmless."""


def BookCourier(address, idempotency_key):
    if "Lighthouse" in address:
        print(f"   courier: nobody goes to {address}")
        return None
    return f"TRK-{idempotency_key[:6].upper()}"


def RefundCard(receipt, idempotency_key):
    print(f"   card processor: refunded {receipt}")
