"""From files on disk to a runnable program: finding them, compiling them, and caching the result.

It never opens a database, never writes beside the sources, and imports no part of the compiler when the cache has the
program.
"""

from osyflow.project.compiling import Compiled, compile_sources, diagnose, load
from osyflow.project.errors import CompileError, ProjectError
from osyflow.project.externs import load_externs
from osyflow.project.files import Files, default_database, find_files
from osyflow.project.old_versions import link_onto, needs, unmet

__all__ = [
    "CompileError",
    "Compiled",
    "Files",
    "ProjectError",
    "compile_sources",
    "default_database",
    "diagnose",
    "find_files",
    "link_onto",
    "load",
    "load_externs",
    "needs",
    "unmet",
]
