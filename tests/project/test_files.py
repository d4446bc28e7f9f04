import os

import pytest

from osyflow import project


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def names(path, tests=False):
    return list(project.find_files(path, tests=tests).sources)


def test_a_plain_folder_leaves_out_hidden_files_and_other_projects(tmp_path):
    write(tmp_path, dict.fromkeys(["a.osy", "deep/b.OSY", ".git/c.osy", ".#a.osy", "inner/app.osy", "a.txt"], ""))
    assert names(tmp_path) == ["a.osy", "deep/b.OSY"]


@pytest.mark.parametrize("manifest", ["app.osy", "zoo.osy"])
def test_globs_choose_the_files_and_tests_are_only_for_testing(tmp_path, manifest):
    block = 'app Zoo { model "model/**/*.osy"; tests "checks/*.osy"; }'
    write(tmp_path, {manifest: block, "model/x/a.osy": "", "checks/t.osy": "", "draft.osy": ""})
    assert set(names(tmp_path)) == {manifest, "model/x/a.osy"}
    assert set(names(tmp_path, tests=True)) == {manifest, "model/x/a.osy", "checks/t.osy"}


def test_one_file_ignores_its_globs(tmp_path):
    write(tmp_path, {"app.osy": 'app Zoo { model "*.osy"; }', "other.osy": ""})
    assert names(tmp_path / "app.osy") == ["app.osy"]


def test_a_file_reached_through_a_link_too_is_compiled_once(tmp_path):
    write(tmp_path, {"app.osy": 'app Zoo { model "**/*.osy"; }', "a/x.osy": ""})
    os.symlink(tmp_path / "a", tmp_path / "linked")
    assert names(tmp_path) == ["a/x.osy", "app.osy"]


def test_a_folder_name_is_not_a_pattern(tmp_path):
    folder = write(tmp_path / "a [1]", {"app.osy": 'app Zoo { model "*.osy"; }', "b.osy": ""})
    assert names(folder) == ["app.osy", "b.osy"]


def test_a_byte_order_mark_and_line_ends_change_nothing(tmp_path):
    (tmp_path / "a.osy").write_bytes(b"\xef\xbb\xbf// \xc3\xa5\r\n//\r")
    assert project.find_files(tmp_path).sources == {"a.osy": "// å\n//\n"}


def test_other_encodings_are_refused_with_the_line(tmp_path):
    (tmp_path / "a.osy").write_bytes("//\n// å".encode("latin-1"))
    with pytest.raises(project.ProjectError, match=r"a\.osy:2: the file is not UTF-8"):
        project.find_files(tmp_path)


def test_a_large_file_is_refused_until_the_limit_is_raised(tmp_path, monkeypatch):
    (tmp_path / "a.osy").write_bytes(b" " * (10 * 1024 * 1024 + 1))
    with pytest.raises(project.ProjectError, match="OSY_MAX_SOURCE_BYTES"):
        project.find_files(tmp_path)
    monkeypatch.setenv("OSY_MAX_SOURCE_BYTES", "20000000")
    assert names(tmp_path) == ["a.osy"]


@pytest.mark.parametrize(("name", "cause"), [("absent", "no such file"), ("a.txt", "ends in .osy"), (".", "no .osy")])
def test_a_path_that_is_no_project_is_explained(tmp_path, name, cause):
    write(tmp_path, {"a.txt": ""})
    with pytest.raises(project.ProjectError, match=cause):
        project.find_files(tmp_path / name)
