import gc
import subprocess
import sys

import pytest

from osyflow import project
from osyflow.project import cache


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("OSY_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def answer(text):
    return project.compile_sources({"a.osy": f"int Answer() => {text};"}).program.functions["Answer"][0].code()


def test_errors_come_together_and_leave_the_process_as_it_was():
    depth = sys.getrecursionlimit()
    with pytest.raises(project.CompileError) as raised:
        project.compile_sources({"a.osy": "int A() => nothing;", "b.osy": "\nint B() => nobody;"})
    assert [str(each.primary.span) for each in raised.value.diagnostics] == ["a.osy:1:12", "b.osy:2:12"]
    assert "b.osy:2:12: error[" in str(raised.value)
    assert (sys.getrecursionlimit(), gc.isenabled()) == (depth, True)


def test_an_edit_is_never_answered_from_the_cache():
    assert [answer("1"), answer("2"), answer("1")] == [1, 2, 1]


def test_a_cached_program_loads_without_the_compiler(tmp_path):
    folder = tmp_path / "shop"
    folder.mkdir()
    (folder / "app.osy").write_text('app Shop { model "*.osy"; } entity Item { int Size; }')
    project.load(folder)
    script = "import sys; from osyflow import project; project.load(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True, check=True).stdout
    assert "osyflow.data" in modules.split()
    assert not {"osyflow.syntax", "osyflow.check", "osyflow.emit"} & set(modules.split())
    assert [path.name for path in folder.iterdir()] == ["app.osy"]


def test_a_damaged_entry_is_replaced(cache_folder):
    answer("41")
    [entry] = cache_folder.iterdir()
    damaged = entry.read_bytes()[:-20]
    entry.write_bytes(damaged)
    assert answer("41") == 41
    assert entry.read_bytes() != damaged


def test_a_cache_that_cannot_be_written_is_harmless(cache_folder):
    cache_folder.write_text("a file is in the way")
    assert answer("5") == 5


def test_the_cache_is_bounded(cache_folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_ENTRIES", 3)
    for number in range(6):
        cache.remembered([str(number)], lambda: b"content")
    assert len(list(cache_folder.iterdir())) == 3


def test_the_digest_depends_on_the_sources_and_not_on_where_they_lie(tmp_path):
    (tmp_path / "a.osy").write_text("int A() => 1;")
    loaded = project.load(tmp_path / "a.osy")
    assert loaded.digest == project.compile_sources(loaded.sources).digest
    assert loaded.digest != project.compile_sources({"a.osy": "int A() => 2;"}).digest
