"""`osy lsp`."""

from argparse import Namespace

from osyflow.lsp.server import serve


def lsp(arguments: Namespace) -> int:
    serve()
    return 0
