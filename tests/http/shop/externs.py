import os
import time
from pathlib import Path


def Assess(label, milliseconds):
    with Path(os.environ["SHOP_CALLS"]).open("a", encoding="utf-8", errors="replace") as calls:
        print(label, file=calls)
    time.sleep(milliseconds / 1000)
    return "assessed"
