"""The base commit of a change. The gate reads trusted inputs from it, and only candidates from the checkout."""

from __future__ import annotations

import filecmp
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ...candidates import Algorithm, Role, load_algorithm
from ...candidates.algorithm import LoadError, build_unloadable_algorithm
from ...candidates.package import is_package
from ...errors import HarnessFault, UsageError
from .selection import find_package, is_algorithm_package, is_imported


@dataclass(frozen=True)
class BaseCommit:
    commit: str
    checkout: Path  # the root of the working tree, which is not trusted
    tree: Path  # a copy of the commit
    renamed_from: dict[str, str]
    changed_files: tuple[str, ...]  # tracked files, deleted ones included, relative to `checkout`

    def get_base_path(self, path: str | os.PathLike[str]) -> Path:
        """Return the path in the base commit that corresponds to `path`. A path outside the checkout maps to itself."""
        # Symbolic links are not followed, since the change controls their targets.
        absolute_path = Path(os.path.abspath(path))
        root = next(
            (
                directory
                for directory in reversed((absolute_path, *absolute_path.parents))
                if directory.resolve() == self.checkout
            ),
            None,
        )
        return self.tree / absolute_path.relative_to(root) if root else absolute_path

    def contains_path(self, path: str | os.PathLike[str]) -> bool:
        return self.get_base_path(path).is_relative_to(self.tree) or Path(path).resolve().is_relative_to(self.checkout)

    def reject_external_link(self, candidate: Algorithm) -> None:
        """Reject a `candidate` that links outside the checkout, which could leak a runner's file into the report."""
        path = candidate.path
        if path and self.contains_path(path) and not path.resolve().is_relative_to(self.checkout):
            raise UsageError(f"{path} is a symbolic link to a file outside the repository.")

    def has_changed(self, candidate: Algorithm, function_names: tuple[str, ...]) -> bool:
        """Return True if the code of `candidate` differs from the base commit's, ignoring comments and layout.

        A moved file counts as changed, since its old directory may not be gated.
        """
        path = candidate.path
        if not path or (base_path := self.get_base_path(path)) == Path(os.path.abspath(path)) or not base_path.exists():
            return True
        if self._has_removed_parent_package(base_path):
            return True
        if _has_same_modules(path, base_path):
            return False
        old_version = self.load_old_version(candidate, function_names)
        return (
            not old_version
            or bool(old_version.load_error or candidate.load_error)
            or old_version.identity != replace(candidate, params={}).identity
        )

    def load_old_version(self, candidate: Algorithm, function_names: tuple[str, ...]) -> Algorithm | None:
        """Return the version of `candidate` in the base commit, following renames, or None if there is none."""
        if not candidate.path or not (base_path := self.get_base_path(candidate.path)).is_relative_to(self.tree):
            return None
        old_paths = (
            path for path in self._list_old_paths(base_path, function_names) if path.is_file() or is_package(path)
        )
        if not (path := next(old_paths, None)):
            return None
        label = f"{path.relative_to(self.tree).as_posix()} at {self.commit[:7]}"
        for target in (f"{path}:{candidate.program.target}", path):  # the class may have been renamed
            try:
                return replace(load_algorithm(target, function_names=function_names), label=label, role=Role.BASELINE)
            except UsageError as error:
                load_error = LoadError(str(error).removeprefix(f"{path}: "))
        return replace(build_unloadable_algorithm(label, load_error), role=Role.BASELINE)

    def list_unjudged_files(self, candidates: Iterable[Algorithm]) -> list[str]:
        """Return the changed files that are not, and were not before a rename, the source of one of `candidates`."""
        base_paths = {self.get_base_path(candidate.path) for candidate in candidates if candidate.path}
        source_files = {
            name
            for name in self.changed_files
            if self.tree / name in base_paths
            or (name.endswith(".py") and not base_paths.isdisjoint((self.tree / name).parents))
        }
        source_files |= {old_name for name, old_name in self.renamed_from.items() if name in source_files}
        return [name for name in self.changed_files if name not in source_files]

    def _has_removed_parent_package(self, base_path: Path) -> bool:
        """Return True if a directory above `base_path` is a package in the commit, but not in the checkout."""
        return base_path.is_relative_to(self.tree) and any(
            is_algorithm_package(self.tree / parent) and not is_algorithm_package(self.checkout / parent)
            for parent in base_path.relative_to(self.tree).parents[:-1]
        )

    def _list_old_paths(self, base_path: Path, function_names: tuple[str, ...]) -> Iterator[Path]:
        """Yield the paths that the algorithm at `base_path` may have in the commit, the most likely first."""
        if (
            self._has_removed_parent_package(base_path)
            and (package := find_package(base_path, function_names, self.tree))
            and package.path
        ):
            yield package.path
        yield base_path
        name = base_path.relative_to(self.tree)
        moved_paths = [
            self.tree / old_name
            for new_name, old_name in self.renamed_from.items()
            if Path(new_name).is_relative_to(name)
        ]
        # The largest first, since git pairs any two empty __init__.py files.
        for path in sorted(moved_paths, key=lambda path: -path.lstat().st_size):
            package = find_package(path, function_names, self.tree)
            old_path = package.path if package and package.path else path
            is_removed = not (self.checkout / old_path.relative_to(self.tree)).exists()
            if is_removed and path.lstat().st_size:
                yield old_path
        # A file that became a package of the same name, or the reverse.
        alternative_path = name.with_suffix("" if name.suffix else ".py")
        if not (self.checkout / alternative_path).exists():
            yield self.tree / alternative_path


def _has_same_modules(path: Path, base_path: Path) -> bool:
    """Return True if `path` and `base_path` are identical files, or directories with identical .py files."""
    if path.is_dir() and base_path.is_dir():
        names = {module.relative_to(directory) for directory in (path, base_path) for module in directory.rglob("*.py")}
        return all(_has_same_modules(path / name, base_path / name) for name in names)
    return path.is_file() and base_path.is_file() and filecmp.cmp(path, base_path, shallow=False)


def select_tracked_candidates(candidates: Iterable[Algorithm]) -> list[Algorithm]:
    """Return the `candidates` that are built-ins or have a file in git's index.

    Raises UsageError for a package that imports an untracked module, since the commit would lack that module.
    """
    tracked_candidates = []
    for candidate in candidates:
        if not candidate.path:
            tracked_candidates.append(candidate)
        elif _run_git("--literal-pathspecs", "ls-files", "--", str(candidate.path)):
            tracked_candidates.append(candidate)
            if candidate.path.is_dir() and not candidate.load_error:
                _reject_untracked_modules(candidate, candidate.path)
    return tracked_candidates


def _reject_untracked_modules(package: Algorithm, directory: Path) -> None:
    for name in _run_git("-C", str(directory), "ls-files", "--others", "-z").split("\0"):
        if name.endswith(".py") and is_imported(directory / name, package):
            raise UsageError(f"The package {directory} imports {name}, which git does not track. Add it with git add.")


@contextmanager
def open_base_commit(revision: str) -> Iterator[BaseCommit]:
    checkout = Path(_run_git("rev-parse", "--show-toplevel").removesuffix("\n")).resolve()
    try:
        commit = _run_git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").strip()
    except UsageError:
        raise UsageError(f"The repository has no commit {revision!r}. In a shallow clone, fetch it first.") from None
    rename_output = _run_git(
        "-C", str(checkout), "diff-index", "-M", "--diff-filter=R", "--name-status", "-z", commit, "--"
    )
    fields = rename_output.split("\0")  # status, old name, new name, ...
    changed_files = _run_git("-C", str(checkout), "diff", "--name-only", "--no-renames", "-z", commit, "--").split(
        "\0"
    )[:-1]
    with tempfile.TemporaryDirectory(prefix="harness-base-") as directory:
        tree = Path(directory, "tree").resolve()
        tree.mkdir()
        # A separate index and working tree, so that the change's .gitattributes cannot alter the copy.
        git_environment = {
            "GIT_DIR": _run_git("rev-parse", "--absolute-git-dir").removesuffix("\n"),
            "GIT_WORK_TREE": str(tree),
        }
        arguments = "-C", str(tree), "read-tree", "--no-sparse-checkout", "--no-recurse-submodules", "--reset", "-u"
        try:
            _run_git(*arguments, commit, **git_environment, GIT_INDEX_FILE=str(tree.with_name("index")))
        except UsageError as error:
            raise HarnessFault(str(error)) from None
        renamed_from = dict(zip(fields[2::3], fields[1::3], strict=True))
        yield BaseCommit(commit, checkout, tree, renamed_from, tuple(changed_files))


def _run_git(*arguments: str, **environment: str) -> str:
    try:
        process = subprocess.run(["git", *arguments], capture_output=True, env=os.environ | environment, check=False)
    except FileNotFoundError:
        raise HarnessFault("Reading the repository requires git, which is not installed.") from None
    if process.returncode:
        raise UsageError(f"Cannot read the repository: {os.fsdecode(process.stderr).strip()}")
    return os.fsdecode(process.stdout)
