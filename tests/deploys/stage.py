"""One database that version after version is deployed to."""

import contextlib
import os
import re

import pytest

import osyflow
from osyflow import deploys, project, store
from tests import postgres
from tests.app.site import Process

_POSTGRESQL_SHAPE = """
SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable, column_default, collation_name)
  FROM information_schema.columns WHERE table_schema = current_schema()
UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = current_schema()
UNION ALL SELECT concat_ws(' ', conrelid::regclass, conname, pg_get_constraintdef(oid))
  FROM pg_constraint WHERE connamespace = current_schema()::regnamespace AND contype <> 'n'
UNION ALL SELECT pg_get_triggerdef(oid) || pg_get_functiondef(tgfoid) FROM pg_trigger WHERE NOT tgisinternal
"""
_SQLITE_SHAPE = """
SELECT concat_ws(' ', t.name, c.name, c.type, c."notnull", c.dflt_value, c.pk)
  FROM sqlite_schema AS t, pragma_table_info(t.name) AS c WHERE t.type = 'table'
UNION ALL SELECT concat_ws(' ', t.name, k."from", k."table", k."to", k.on_delete)
  FROM sqlite_schema AS t, pragma_foreign_key_list(t.name) AS k WHERE t.type = 'table'
UNION ALL SELECT coalesce(sql, name) FROM sqlite_schema WHERE type <> 'table'
"""


def compiled(source):
    return project.compile_sources({"model.osy": source})


def edited(source, *replacements):
    """`replacements` alternate between a text that the source has, and what takes its place."""
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    return source


def shape(url):
    """Every column, index, constraint and trigger, as the database itself describes them."""
    with contextlib.closing(store.open(url)) as opened:
        return sorted(text for (text,) in opened.read(_SQLITE_SHAPE if url.startswith("sqlite") else _POSTGRESQL_SHAPE))


class Stage:
    def __init__(self, url, folder, stack):
        self.url = url
        self.folder = folder
        self.calls = []
        """What the extern `Note` has been given."""
        self._stack = stack
        self.store = stack.enter_context(contextlib.closing(store.open(url)))

    def open(self, source, **options):
        options = {"dispatcher": False, "externs": {"Note": self.calls.append}} | options
        return self._stack.enter_context(osyflow.open(compiled(source), db=self.url, **options))

    def plan(self, source, **options):
        return deploys.plan(self.store, compiled(source), **options)

    def deploy(self, source, **options):
        return deploys.apply(self.store, compiled(source), **options)

    def migrate(self, source, **options):
        """Deploy, check that the schema is now what an empty database gets, and open the new version."""
        self.deploy(source, **options)
        with contextlib.ExitStack() as stack:
            url = f"sqlite:///{self.folder / os.urandom(4).hex()}.db"
            if not self.url.startswith("sqlite"):
                url = stack.enter_context(postgres.fresh_database(self.url))
            deploys.apply(stack.enter_context(contextlib.closing(store.open(url))), compiled(source))
            assert shape(self.url) == shape(url)
        return self.open(source)

    def refusal(self, source, pattern, **options):
        """The one reason for which the deploy is refused, both when planned and when tried."""
        before = shape(self.url), self.versions()
        with pytest.raises(deploys.DeployRefused) as caught:
            self.deploy(source, **options)
        assert (shape(self.url), self.versions()) == before
        [finding] = caught.value.plan.refusals
        assert re.search(pattern, finding.message)
        assert self.plan(source, **options).refusals == (finding,)
        return finding

    def versions(self):
        return self.store.read("SELECT count(*) FROM osy_version")[0][0]

    def codes(self):
        """How many runs are on each version."""
        return dict(self.store.read("SELECT code, count(*) FROM osy_run GROUP BY code"))

    def write(self, source):
        (self.folder / "project").mkdir(exist_ok=True)
        (self.folder / "project" / "model.osy").write_text(source)

    def osy(self, command, *words):
        process = Process(["-m", "osyflow", command, self.folder / "project", "--db", self.url, *words], os.environ)
        self._stack.callback(process.crash)
        return process


def ids(*rows):
    return tuple(sorted(str(row.Id) for row in rows))
