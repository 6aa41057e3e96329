"""Read and replace files so that a crash or a full disk leaves either the old bytes or the new."""

import hashlib
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path, PurePath

from support.errors import Failure
from support.text import size

LARGEST = 32_000_000  # the largest file that is edited, or kept for undo
TEMPORARY = ".tether-*.tmp"
SECRET_NAMES = {".netrc", "_netrc", ".pgpass", ".git-credentials", ".pypirc", ".databrickscfg", ".envrc", ".htpasswd"}
SECRET_ENDINGS = (".env", ".key", ".p12", ".pfx", ".ppk", ".jks", ".keystore")
KEY_NAMES = ("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
HARMLESS_ENDINGS = (".example", ".sample", ".template", ".dist", ".pub")
UMASK = os.umask(0o022)  # it can be read only by setting it, which is safe only before there are threads
os.umask(UMASK)


def digest(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()[:32]


def secret_name(path: PurePath) -> bool:
    name = path.name.lower()
    if name.endswith(HARMLESS_ENDINGS):
        return False
    if path.parent.name in (".ssh", ".aws", ".gnupg") or name in SECRET_NAMES:
        return True
    return name.startswith((".env.", ".env-", ".env_", *KEY_NAMES)) or name.endswith(SECRET_ENDINGS)


def is_secret(path: Path) -> bool:
    """Whether a file holds passwords or a private key, by its name or its first lines."""
    if not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as file:
        head = file.read(8192)
        armoured = (line for line in head.splitlines() if line.startswith(b"-----BEGIN "))
        if any(b"PRIVATE KEY" in line for line in armoured) or b'"private_key": "-----BEGIN' in head:
            return True
    return secret_name(path)


def read(path: Path) -> bytes | None:
    """A regular file's bytes, or None if there is no such file."""
    try:
        found = path.stat()
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(found.st_mode):
        raise Failure(f"{path.name} is a folder, not a file.")
    if not stat.S_ISREG(found.st_mode):
        raise Failure(f"{path.name} is not a regular file.")
    if found.st_size > LARGEST:
        raise Failure(f"{path.name} is {size(found.st_size)}, over the limit of {size(LARGEST)}.")
    return path.read_bytes()


def new_mode() -> int:
    """The mode that the user's umask gives a new file."""
    return 0o666 & ~UMASK


def write(path: Path, data: bytes, mode: int | None = None) -> None:
    """Replace a file in one step. It keeps its owner, attributes, hard links and, unless one is given, its mode."""
    old = path.stat() if path.exists() else None
    if old and old.st_nlink > 1:
        _overwrite(path, data)
        if mode is not None:
            set_mode(path, mode)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if mode is None and old:
        mode = stat.S_IMODE(old.st_mode)
    temporary = path.with_name(TEMPORARY.replace("*", os.urandom(6).hex()))
    try:
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else 0o600)
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            if old:
                copy_identity(path, old, descriptor)
            if mode is not None:
                os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        os.replace(temporary, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path.name) from error
    finally:
        temporary.unlink(missing_ok=True)


def set_mode(path: Path | str, mode: int) -> None:
    """Only a file's owner may call chmod, even for the mode that it has."""
    if stat.S_IMODE(os.stat(path).st_mode) != mode:
        os.chmod(path, mode)


def copy_identity(path: Path, old: os.stat_result, descriptor: int) -> None:
    """Give a new file the owner, the group and the extended attributes of the one that it replaces."""
    with suppress(OSError):
        os.fchown(descriptor, -1, old.st_gid)  # apart, since a member of the group may set this but not the owner
    with suppress(OSError):
        os.fchown(descriptor, old.st_uid, -1)
    with suppress(OSError, AttributeError):  # only Linux has these calls
        for name in os.listxattr(path):
            os.setxattr(descriptor, name, os.getxattr(path, name))


def _overwrite(path: Path, data: bytes) -> None:
    """A rename would part a file from its other names. Grow it first, so that a full disk stops before any harm."""
    with path.open("r+b", buffering=0) as file:
        length = file.seek(0, os.SEEK_END)
        try:
            while file.tell() < len(data):
                file.write(data[file.tell() :])
        except OSError:
            file.truncate(length)
            raise
        file.seek(0)
        while file.tell() < min(length, len(data)):
            file.write(data[file.tell() : length])
        file.truncate(len(data))
        os.fsync(file.fileno())


def delete_folder(folder: Path) -> None:
    """Delete a folder, also where a build has left read-only folders in it."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        folder.chmod(0o700)
        for parent, children, _ in os.walk(folder):
            for child in (Path(parent, name) for name in children):
                if not child.is_symlink():
                    child.chmod(0o700)
        shutil.rmtree(folder)
