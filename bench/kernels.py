"""The functions of programs/compute.osy, as one would write them in Python."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal


def arithmetic(size: int) -> int:
    total = 0
    for i in range(size):
        total = (total * 31 + i % 7) % 1000003
    return total


def ways(steps: int) -> int:
    return 1 if steps < 2 else ways(steps - 1) + ways(steps - 2)


def calls(size: int) -> int:
    total = 0
    for _ in range(size // 200):
        total += ways(10)
    return total


def sieve(size: int) -> int:
    crossed = [False] * (size + 1)
    found = 0
    for i in range(2, size + 1):
        if crossed[i]:
            continue
        found += 1
        for j in range(i + i, size + 1, i):
            crossed[j] = True
    return found


def words(size: int) -> int:
    counts: dict[str, int] = {}
    for i in range(size // 8):
        for word in f"Red{i % 97} green{i % 13} BLUE".split(" "):
            lower = word.lower()
            counts[lower] = counts.get(lower, 0) + 1
    return len(counts) + counts["blue"]


@dataclass
class Sale:
    shop: int
    amount: Decimal


def objects(size: int) -> Decimal:
    price, markup = Decimal("0.25"), Decimal("1.2")
    sales = [Sale(i % 101, i * price) for i in range(size // 4)]
    chosen = sorted((sale for sale in sales if sale.shop > 10), key=lambda sale: sale.shop)[: size // 8]
    return sum((sale.amount * markup for sale in chosen), Decimal(0))


KERNELS: dict[str, Callable[[int], object]] = {
    "Arithmetic": arithmetic,
    "Calls": calls,
    "Sieve": sieve,
    "Words": words,
    "Objects": objects,
}
