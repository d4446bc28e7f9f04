"""An editor: pygls's own client, talking to `osy lsp` over its standard input and output."""

import asyncio
import sys

from lsprotocol import types
from pygls.lsp.client import LanguageClient

PATIENCE_SECONDS = 60
CURSOR = "‸"


def position_at(text, offset):
    before = text[:offset].split("\n")
    return types.Position(len(before) - 1, len(before[-1].encode("utf-16-le")) // 2)


def text_at(text, where):
    """Of a range within one line."""
    units = text.split("\n")[where.start.line].encode("utf-16-le")
    return units[2 * where.start.character : 2 * where.end.character].decode("utf-16-le")


class Editor:
    """Its methods block. A file goes by its path, or by a URI if it has none."""

    def __init__(self, root):
        self.texts = {}
        self.published = {}
        self.messages = []
        self.registered = []
        self._version = 0
        self._loop = asyncio.new_event_loop()
        self._heard = asyncio.Event()
        self.client = client = LanguageClient("test", "1")

        def listen(method, note):
            @client.feature(method)
            def hear(params):
                note(params)
                self._heard.set()

        listen(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, lambda params: self.published.update({params.uri: params}))
        listen(types.WINDOW_SHOW_MESSAGE, lambda params: self.messages.append(params.message))
        listen(types.CLIENT_REGISTER_CAPABILITY, lambda params: self.registered.extend(params.registrations))
        self._run(client.start_io(sys.executable, "-m", "osyflow", "lsp", "--stdio"))
        watching = types.DidChangeWatchedFilesClientCapabilities(dynamic_registration=True)
        offered = types.ClientCapabilities(types.WorkspaceClientCapabilities(did_change_watched_files=watching))
        self.ask("initialize", types.InitializeParams(offered, root_uri=root.as_uri()))
        self.tell("initialized", types.InitializedParams())

    def _run(self, work):
        return self._loop.run_until_complete(asyncio.wait_for(work, PATIENCE_SECONDS))

    def ask(self, method, params):
        async def ask():
            return await self.client.protocol.send_request_async(method, params)

        return self._run(ask())

    def tell(self, method, params):
        async def tell():
            self.client.protocol.notify(method, params)

        self._run(tell())

    def quit(self):
        self.ask("shutdown", None)
        self.tell("exit", None)
        self._run(self.client.stop())
        self._loop.close()

    def wait(self, condition):
        async def wait():
            while not condition():
                self._heard.clear()
                await self._heard.wait()

        try:
            self._run(wait())
        except TimeoutError:
            raise AssertionError(f"it never came; there is {self.published} and {self.messages}") from None

    def write(self, file, text):
        """Open the file with this text, or change it. Nothing is saved."""
        self._version += 1
        if file in self.texts:
            changed = types.VersionedTextDocumentIdentifier(version=self._version, uri=uri_of(file))
            change = types.TextDocumentContentChangeWholeDocument(text)
            self.tell("textDocument/didChange", types.DidChangeTextDocumentParams(changed, [change]))
        else:
            opened = types.TextDocumentItem(uri_of(file), "osy", self._version, text)
            self.tell("textDocument/didOpen", types.DidOpenTextDocumentParams(opened))
        self.texts[file] = text
        return self._version

    def close(self, file):
        del self.texts[file]
        self.tell("textDocument/didClose", types.DidCloseTextDocumentParams(document(file)))

    def diagnostics(self, file):
        published = self.published.get(uri_of(file))
        return [] if published is None else list(published.diagnostics)

    def edit(self, file, text):
        """Write, and give the diagnostics that first come for this version."""
        version = self.write(file, text)
        self.wait(lambda: uri_of(file) in self.published and self.published[uri_of(file)].version == version)
        return self.diagnostics(file)

    def expect(self, file, *codes):
        """Wait until the file has exactly these codes."""
        self.wait(lambda: [each.code for each in self.diagnostics(file)] == list(codes))
        return self.diagnostics(file)

    def _point(self, file, marked):
        text = marked.replace(CURSOR, "")
        if self.texts.get(file) != text:
            self.write(file, text)
        return {"text_document": document(file), "position": position_at(marked, marked.index(CURSOR))}

    def hover(self, file, marked):
        found = self.ask("textDocument/hover", types.HoverParams(**self._point(file, marked)))
        return found and found.contents.value

    def definition(self, file, marked):
        return self.ask("textDocument/definition", types.DefinitionParams(**self._point(file, marked)))

    def references(self, file, marked, declaration=True):
        params = types.ReferenceParams(types.ReferenceContext(declaration), **self._point(file, marked))
        return self.ask("textDocument/references", params)

    def complete(self, file, marked):
        return self.ask("textDocument/completion", types.CompletionParams(**self._point(file, marked)))

    def outline(self, file):
        return self.ask("textDocument/documentSymbol", types.DocumentSymbolParams(document(file)))


def uri_of(file):
    return file if isinstance(file, str) else file.as_uri()


def document(file):
    return types.TextDocumentIdentifier(uri_of(file))
