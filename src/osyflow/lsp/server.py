"""The protocol's requests and notifications."""

import gc
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from osyflow.diagnostics import Span
from osyflow.lsp import paths
from osyflow.lsp.completion import complete
from osyflow.lsp.documents import Document
from osyflow.lsp.outline import outline
from osyflow.lsp.positions import offset_at, range_of
from osyflow.lsp.projects import Project
from osyflow.lsp.resolving import Resolver
from osyflow.lsp.targets import Target
from osyflow.lsp.workspace import Workspace, path_of
from osyflow.project import ProjectError
from osyflow.project.stages import on_deep_stack

_ALLOCATIONS_BETWEEN_COLLECTIONS = 2_000_000
"""Seldom reached, because each edit collects what the last one left."""
_RESCAN_AFTER = (
    types.TEXT_DOCUMENT_DID_OPEN,
    types.TEXT_DOCUMENT_DID_CLOSE,
    types.WORKSPACE_DID_CHANGE_WATCHED_FILES,
    types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS,
)


def serve() -> None:
    """Speak over standard input and output until the editor leaves."""
    # pygls applies a partial edit by `str.splitlines`, which sees more line ends than the protocol does.
    server = LanguageServer("osy", version("osyflow"), text_document_sync_kind=types.TextDocumentSyncKind.Full)
    workspace = Workspace(server)
    requests = _Requests(server, workspace)

    def on_notification(method: str, handle: Callable[[Any], None]) -> None:
        server.feature(method)(lambda params: handle(params))

    def on_request[Answer](
        method: str, answer: Callable[[Project, Document, Any], Answer], options: object = None
    ) -> None:
        @server.feature(method, options)
        def handle(params: Any) -> Answer | None:
            try:
                project = workspace.project_of(params.text_document.uri)
            except ProjectError:
                # The user has been told, by the check that followed the edit.
                return None
            if project is None:
                return None
            document = project.documents[path_of(params.text_document.uri)]
            return on_deep_stack(lambda: answer(project, document, params))

    def saved(_: object) -> None:
        workspace.rescan()
        gc.collect()

    on_notification(types.TEXT_DOCUMENT_DID_SAVE, saved)
    on_notification(types.INITIALIZED, lambda _: _watch_files(server))
    on_notification(types.TEXT_DOCUMENT_DID_CHANGE, lambda params: workspace.edited(params.text_document.uri))
    for method in _RESCAN_AFTER:
        on_notification(method, lambda _: workspace.rescan())
    on_request(types.TEXT_DOCUMENT_HOVER, requests.hover)
    on_request(types.TEXT_DOCUMENT_DEFINITION, requests.definition)
    on_request(types.TEXT_DOCUMENT_REFERENCES, requests.references)
    on_request(types.TEXT_DOCUMENT_COMPLETION, requests.completion, types.CompletionOptions(trigger_characters=["."]))
    on_request(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, requests.outline)
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    server.start_io()


def _watch_files(server: LanguageServer) -> None:
    offered = server.client_capabilities.workspace
    if offered and offered.did_change_watched_files and offered.did_change_watched_files.dynamic_registration:
        options = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher("**/*.osy")])
        watching = types.Registration("osy-files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        server.client_register_capability(types.RegistrationParams([watching]))


class _Requests:
    def __init__(self, server: LanguageServer, workspace: Workspace) -> None:
        self._server = server
        self._workspace = workspace

    def _offset(self, document: Document, position: types.Position) -> int:
        return offset_at(self._server.workspace.position_codec, document.source, position)

    def _range(self, document: Document, span: Span) -> types.Range:
        whole = document.in_file(span)
        assert whole is not None
        return range_of(self._server.workspace.position_codec, whole)

    def _target(self, resolver: Resolver, document: Document, position: types.Position) -> tuple[Target, Span] | None:
        path = paths.around(*document.find(self._offset(document, position)))
        if not path or not isinstance(node := path[-1], paths.Named):
            return None
        target = resolver.resolve(path, node)
        return None if target is None else (target, paths.span_of(node))

    def hover(self, project: Project, document: Document, params: types.HoverParams) -> types.Hover | None:
        found = self._target(Resolver(project.analyse()), document, params.position)
        if found is None:
            return None
        target, span = found
        text = f"```osy\n{target.signature}\n```\n\n{target.summary}".rstrip()
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text), self._range(document, span))

    def definition(self, project: Project, document: Document, params: types.DefinitionParams) -> types.Location | None:
        found = self._target(Resolver(project.analyse()), document, params.position)
        span = None if found is None else found[0].span
        return None if span is None else self._workspace.location(project, span)

    def references(self, project: Project, document: Document, params: types.ReferenceParams) -> list[types.Location]:
        resolver = Resolver(project.analyse())
        found = self._target(resolver, document, params.position)
        if found is None:
            return []
        target = found[0]
        pieces = (piece for each in project.documents.values() for piece in each.pieces)
        spans = dict.fromkeys(resolver.references(target, pieces))
        wanted = (span for span in spans if params.context.include_declaration or span != target.span)
        return [location for span in wanted if (location := self._workspace.location(project, span)) is not None]

    def completion(
        self, project: Project, document: Document, params: types.CompletionParams
    ) -> list[types.CompletionItem]:
        found = complete(project.documents, document, self._offset(document, params.position))
        return [
            types.CompletionItem(
                target.name,
                kind=target.kind,
                detail=target.signature or None,
                documentation=target.summary or None,
                sort_text=f"{rank:06}",
            )
            for rank, target in enumerate(found)
        ]

    def outline(self, project: Project, document: Document, params: object) -> list[types.DocumentSymbol]:
        return outline(document.parsed.declarations, lambda span: self._range(document, span))
