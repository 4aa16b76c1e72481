"""Paths in a repository, with git's separators. "" is the top."""

import posixpath


def join(*parts: str) -> str:
    """Join repository paths, in which "" is the top."""
    return "/".join(filter(None, parts))


def normal_path(path: str) -> str:
    """A path from one of the documents, with git's separators."""
    return join(*path.replace("\\", "/").split("/"))


def project_path(path: str) -> str:
    """The one spelling of a path in ml.yml or a check file."""
    return normal_path(path).removeprefix("./")


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def normalised(*parts: str) -> str:
    """Joined, and without `..` unless it leaves the repository."""
    path = posixpath.normpath(join(*parts))
    return "" if path == "." else path


def folders_above(path: str) -> list[str]:
    """From the repository's top down."""
    names = path.split("/")
    return ["/".join(names[:length]) for length in range(len(names))]
