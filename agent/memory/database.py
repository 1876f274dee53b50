"""The memory file: one SQLite database with a rollback journal, so that a copy of it is a whole backup."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from ...core.errors import FovealError
from ...drivers.files import PRIVATE_FILE, open_private
from .migrations import is_up_to_date, upgrade
from .tables import APPLICATION_ID, FORMAT_VERSION, IdentityRow, create_tables, insert

BUSY_TIMEOUT_S = 60.0  # a reader may be copying or checking a large memory
_LARGE_BYTES, _PAGE_BYTES = 250_000_000, 16_384
_DAMAGED = "the memory is damaged; restore a copy"
_DAMAGES = ("SQLITE_CORRUPT", "SQLITE_ERROR")  # with the second, the schema is not what was written
_CAUSES = {
    "SQLITE_NOTADB": "not a Foveal memory",
    "SQLITE_CANTOPEN": "cannot open the memory; check that its folder exists and may be written to",
    "SQLITE_IOERR_WRITE": "cannot write; the disk may be full",
}


class Database:
    """Any number of programs may read the file. The first to write keeps that right until it closes."""

    _db: sqlite3.Connection

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.path, self._read_only = path, read_only
        self.file = path.resolve()
        self._lock = FileLock(f"{self.file}.lock", timeout=0, thread_local=False)
        self._stamp: tuple[int, ...] = ()  # of the file, as it was last loaded or written
        self._noticed: tuple[int, ...] = ()
        self._is_checked = False
        if path.is_dir():
            raise FovealError(f"{path}: a folder, not a Foveal memory")
        if read_only and not path.exists():
            raise FovealError(f"{path}: no such memory; `foveal teach` or `foveal learn` makes one")
        if not read_only:
            with suppress(OSError):  # it is there already, or else SQLite names the cause
                open(self.file, "xb", opener=open_private).close()
        self._connect(may_create=not read_only)

    @property
    def is_large(self) -> bool:
        return self.file.stat().st_size > _LARGE_BYTES

    @contextmanager
    def loading(self, *, is_checked_later: bool = False) -> Iterator[sqlite3.Connection]:
        """As `reading`. Only a file that has been loaded, and checked whole, can be written to.

        The check of a large one takes seconds, so it waits for the first write.
        """
        with self.reading() as db:
            stamp = self._present_stamp()
            self._is_checked = not (is_checked_later or self.is_large)
            if self._is_checked:
                _check_whole(db)
            yield db
        self._stamp = stamp

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """The file as it is at one moment."""
        with self._transaction("BEGIN"):
            yield self._db

    def save_copy(self, path: Path) -> None:
        """To a new, private file, as it is at one moment, whoever is writing."""
        open(path, "xb", opener=open_private).close()
        with self.errors_named(path), closing(sqlite3.connect(path)) as copy:
            self._db.backup(copy)

    def become_writer(self) -> bool:
        """Returns whether the file has been changed or replaced from outside. It must then be loaded again."""
        if self._read_only:
            raise FovealError(f"{self.path}: opened read-only")
        with self.errors_named():
            try:
                if not self._lock.is_locked:
                    self._lock.acquire()
            except Timeout:
                raise FovealError(
                    f"{self.path}: another Foveal program is writing to this memory. Stop it first; or, if it is"
                    " `foveal run`, change the objects on its page or with `foveal send`"
                ) from None
            if not (self.file.exists() and self.file.stat().st_size):
                raise FovealError(f"{self.path}: removed or emptied while it was open; put it back, or start again")
            with suppress(sqlite3.Error):  # what has taken its place may be anything, and is judged below
                if self._present_stamp() == self._stamp:
                    return False
        self.reopen()
        return True

    def reopen(self) -> None:
        """The old connection would go on with the pages that it has cached, or with a file that has lost its name."""
        old, self._stamp = self._db, ()
        try:
            self._connect(may_create=False)
        except BaseException:
            self._db = old
            raise
        old.close()

    def take_outside_change(self) -> bool:
        """Whether another program has changed the file since this was last asked. Any thread may ask."""
        with suppress(OSError):
            if not self._lock.is_locked:
                noticed, self._noticed = self._noticed, self._file_stamp()
                return self._noticed not in (noticed, self._stamp[:-1]) and self._noticed[1] > 0
        return False

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction. The first upgrades an older format."""
        assert self._lock.is_locked, "become_writer comes first"
        is_current = False
        try:
            with self._transaction("BEGIN IMMEDIATE"):
                if not (is_current := self._present_stamp() == self._stamp):
                    raise FovealError(f"{self.path}: replaced from outside just now; try again")
                if not self._is_checked:
                    _check_whole(self._db)
                    self._is_checked = True
                if not is_up_to_date(self._db):
                    self._make_private()
                    upgrade(self._db)
                yield self._db
        finally:
            with suppress(OSError):
                if is_current:  # rolling back writes to the file too
                    self._stamp = (*self._file_stamp(), *self._stamp[-1:])

    def close(self) -> None:
        self._db.close()
        self._lock.release()

    def _connect(self, *, may_create: bool) -> None:
        with self.errors_named():
            # Even a reader opens it read-write if it may: a crash can leave a journal that has to be rolled back.
            uri = f"{self.file.as_uri()}?mode=rw"
            self._db = sqlite3.connect(
                uri, timeout=BUSY_TIMEOUT_S, uri=True, isolation_level=None, check_same_thread=False
            )
            self._db.text_factory = bytes.decode  # so that garbled text is a ValueError
            try:
                self._db.execute(f"PRAGMA page_size = {_PAGE_BYTES}")  # of a new file; views are read in fewer calls
                self._check_format(may_create=may_create)
                self._db.execute("PRAGMA secure_delete = ON")  # a forgotten picture must not linger in the file
                self._db.execute("PRAGMA foreign_keys = ON")
            except BaseException:
                self._db.close()
                raise

    def _check_format(self, *, may_create: bool) -> None:
        with self._transaction("BEGIN IMMEDIATE" if may_create and not self._pragma("page_count") else "BEGIN"):
            application, version = self._pragma("application_id"), self._pragma("user_version")
            # SQLite takes a file of one byte for an empty database, so ask the file system.
            if self.file.stat().st_size == 0:
                if may_create:
                    self._make_private()
                    create_tables(self._db)
                    insert(self._db, IdentityRow(secrets.randbits(53)))
            elif application != APPLICATION_ID:
                raise FovealError(f"{self.path}: not a Foveal memory")
            elif not 1 <= version <= FORMAT_VERSION:
                raise FovealError(
                    f"{self.path}: memory format {version}, but this Foveal reads 1 to {FORMAT_VERSION}; upgrade it"
                )

    def _make_private(self) -> None:
        with suppress(OSError):  # it is another user's, or on a disk that has no permissions
            self.file.chmod(PRIVATE_FILE)

    def _file_stamp(self) -> tuple[int, ...]:
        status = self.file.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _present_stamp(self) -> tuple[int, ...]:
        """SQLite's count misses a copy with as many changes, and the file's time one that comes at once."""
        return *self._file_stamp(), self._pragma("data_version")

    def _pragma(self, name: str) -> int:
        return int(self._db.execute(f"PRAGMA {name}").fetchone()[0])

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self.errors_named(), self._db:
            self._db.execute(begin)
            yield

    def errors_named(self, copy: Path | None = None) -> AbstractContextManager[None]:
        return errors_named(f"{self.path}, copying to {copy.parent}" if copy else self.path)


def _check_whole(db: sqlite3.Connection) -> None:
    if db.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
        raise ValueError("SQLite's check fails")


@contextmanager
def errors_named(name: Path | str, if_damaged: str = _DAMAGED) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FovealError(f"{name}: {error.strerror or error}") from None
    except sqlite3.Error as error:
        causes = _CAUSES | dict.fromkeys(_DAMAGES, if_damaged)
        raise FovealError(f"{name}: {causes.get(getattr(error, 'sqlite_errorname', ''), error)}") from None
    except ValueError, TypeError, LookupError, msgspec.MsgspecError:  # a value is not what was written
        raise FovealError(f"{name}: {if_damaged}") from None
