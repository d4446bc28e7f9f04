"""Keeps the projects of the open files up to date, and publishes their diagnostics."""

import asyncio
import os
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

from osyflow.diagnostics import Diagnostic, Span
from osyflow.lsp.positions import range_of
from osyflow.lsp.projects import Project, home_of, read_project
from osyflow.project import ProjectError
from osyflow.project.limits import SOURCE_BYTES, limit
from osyflow.project.stages import on_deep_stack

_READING_SECONDS = 0.003
"""Long enough for the messages that are waiting to be read."""
_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


def path_of(uri: str) -> str:
    """A buffer that is no file goes by its URI."""
    path = to_fs_path(uri)
    return uri if path is None else os.path.normpath(path)


class Workspace:
    """A project goes by its folder, or by the path of a file that stands alone."""

    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self._uris: dict[str, str] = {}
        """Of the open files, as the editor spells them."""
        self._homes: dict[str, str] = {}
        self._on_disk: dict[str, dict[str, str]] = {}
        self._projects: dict[str, Project] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._published: dict[str, dict[str, tuple[int | None, list[types.Diagnostic]]]] = {}
        self._complaints: set[str] = set()

    def rescan(self) -> None:
        """Read the disk again, and work out which project each open file is in."""
        opened = self._server.workspace
        roots = [Path(path_of(uri)) for uri in (*opened.folders, opened.root_uri) if uri]
        self._uris = {path_of(document.uri): document.uri for document in opened.text_documents.values()}
        self._on_disk = {}
        self._homes = {path: self._home(path, roots) for path in self._uris}
        for home in self._projects.keys() - self._homes.values():
            del self._projects[home]
            self._tasks.pop(home).cancel()
            self._send(home, {})
        for home in set(self._homes.values()):
            self._projects.setdefault(home, Project())
            self._restart(home)

    def _home(self, path: str, roots: list[Path]) -> str:
        folder = home_of(Path(path), roots) if os.path.isabs(path) else None
        if folder is None:
            return path
        home, is_new = str(folder), not os.path.exists(path)
        if home not in self._on_disk:
            try:
                self._on_disk[home] = read_project(folder)
            except ProjectError as error:
                self._on_disk[home] = {}
                if not is_new:
                    self._complain(f"Each open file is checked alone, because its project cannot be read: {error}")
        return home if is_new or path in self._on_disk[home] else path

    def edited(self, uri: str) -> None:
        path = path_of(uri)
        for home in self._projects:
            if self._homes.get(path) == home or path in self._on_disk.get(home, ()):
                self._restart(home)

    def project_of(self, uri: str) -> Project | None:
        """With its texts up to date. None unless the file is open."""
        home = self._homes.get(path_of(uri))
        return None if home is None else self._updated(home)

    def _updated(self, home: str) -> Project:
        texts = dict(self._on_disk.get(home, {}))
        for path, uri in self._uris.items():
            if path in texts or self._homes[path] == home:
                texts[path] = self._server.workspace.get_text_document(uri).source
                if len(texts[path]) > (most := limit(SOURCE_BYTES)):
                    raise ProjectError(f"{path}: the file is over the limit of {most:,} bytes. Raise {SOURCE_BYTES}.")
        project = self._projects[home]
        on_deep_stack(lambda: project.update(texts))
        return project

    def _restart(self, home: str) -> None:
        if home in self._tasks:
            self._tasks[home].cancel()
        self._tasks[home] = asyncio.ensure_future(self._diagnose(home))

    async def _diagnose(self, home: str) -> None:
        await asyncio.sleep(_READING_SECONDS)
        try:
            project = self._updated(home)
            on_deep_stack(project.check_more)
            self._publish(home, project)
            for advance in (project.check_more, project.lint_more):
                while on_deep_stack(advance):
                    await asyncio.sleep(_READING_SECONDS)
                self._publish(home, project)
                await asyncio.sleep(_READING_SECONDS)
        except ProjectError as error:
            self._complain(str(error))
        except Exception as error:
            self._complain(f"A fault in osyflow itself stopped the check: {type(error).__name__}: {error}")

    def _complain(self, message: str) -> None:
        if message not in self._complaints:
            self._complaints.add(message)
            self._server.window_show_message(types.ShowMessageParams(types.MessageType.Error, message))

    def location(self, project: Project, span: Span) -> types.Location | None:
        whole = project.in_file(span)
        if whole is None:
            return None
        return types.Location(self._uri(span.source.path), range_of(self._server.workspace.position_codec, whole))

    def _uri(self, path: str) -> str:
        return self._uris.get(path) or from_fs_path(path) or path

    def _publish(self, home: str, project: Project) -> None:
        by_path: dict[str, list[types.Diagnostic]] = {path: [] for path in project.documents}
        for diagnostic in project.diagnostics():
            if (location := self.location(project, diagnostic.primary.span)) is not None:
                by_path[diagnostic.primary.span.source.path].append(self._shown(project, diagnostic, location.range))
        self._send(home, by_path)

    def _shown(self, project: Project, diagnostic: Diagnostic, where: types.Range) -> types.Diagnostic:
        related = [
            types.DiagnosticRelatedInformation(location, label.text or "see also")
            for label in diagnostic.related
            if (location := self.location(project, label.span)) is not None
        ]
        message = f"{diagnostic.message}\n{diagnostic.hint}".rstrip()
        severity = _SEVERITIES[diagnostic.severity]
        return types.Diagnostic(where, message, severity, diagnostic.code, source="osy", related_information=related)

    def _send(self, home: str, by_path: dict[str, list[types.Diagnostic]]) -> None:
        """Tell the editor of each file whose diagnostics or version it has not heard, and clear the files that left."""
        earlier, now = self._published.pop(home, {}), {}
        for path in {**earlier, **by_path}:
            uri = self._uri(path)
            version = self._server.workspace.get_text_document(uri).version if path in self._uris else None
            found = sorted(by_path.get(path, ()), key=lambda each: (each.range.start, each.message))
            if earlier.get(path, (None, [])) != (version, found):
                self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found, version))
                # If the file has moved to another project, that one has just been talked over.
                for published in self._published.values():
                    published.pop(path, None)
            if path in by_path:
                now[path] = version, found
        if now:
            self._published[home] = now
