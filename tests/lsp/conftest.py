import pytest

from tests.lsp.editor import Editor


@pytest.fixture(scope="session")
def running_editor(tmp_path_factory):
    root = tmp_path_factory.mktemp("workspace")
    editor = Editor(root)
    editor.root = root
    yield editor
    editor.quit()


@pytest.fixture
def editor(running_editor):
    yield running_editor
    for file in list(running_editor.texts):
        running_editor.close(file)
    complaints, running_editor.messages[:] = running_editor.messages[:], []
    assert not complaints


@pytest.fixture
def app(tmp_path):
    """The `app.osy` of an empty project."""
    file = tmp_path / "app.osy"
    file.write_text("")
    return file
