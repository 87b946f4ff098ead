"""Real git repositories for the gate's tests, in the working directory."""

import subprocess
from pathlib import Path


def run_git(*arguments):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout.strip()


def stage_files(files):
    """Write and stage `files`, a mapping from name to text. A text of None deletes the file."""
    for name, text in files.items():
        if text is None:
            run_git("rm", "--force", name)
        else:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
    run_git("add", "--all")


def commit_files(files):
    stage_files(files)
    run_git("commit", "--allow-empty", "--message", "Change")
    return run_git("rev-parse", "HEAD")
