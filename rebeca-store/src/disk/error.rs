//! What can be wrong with a store.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::{fmt, io};

use super::folder::FORMAT;

/// What is wrong, and with the store in which directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    path: PathBuf,
    kind: ErrorKind,
}

/// What is wrong with a store.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// There is none to check or salvage.
    Missing,
    /// The directory holds something else.
    Foreign,
    /// There is one already, where a salvaged one was to go.
    Exists,
    /// Another broker has it open.
    InUse,
    /// It has this format, which is a later one.
    Newer(u32),
    /// It does not hold what was written, in this way.
    Damaged(String),
    /// Its disk has no room.
    DiskFull,
    /// It holds as much as it was allowed to.
    AtLimit,
    /// The operating system said this.
    Io(String),
}

pub(super) type Result<T> = std::result::Result<T, ErrorKind>;

impl Error {
    /// What is wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.kind
    }
}

impl ErrorKind {
    pub(super) fn at(self, path: &Path) -> Error {
        Error { path: path.into(), kind: self }
    }
}

pub(super) fn damaged(how: impl fmt::Display) -> ErrorKind {
    ErrorKind::Damaged(how.to_string())
}

pub(super) fn is_full(error: &io::Error) -> bool {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge)
}

/// redb verifies its pages only when it opens, and may panic on one that is wrong.
pub(super) fn guarded<T>(use_redb: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(use_redb)).unwrap_or_else(|_| Err(damaged("a page is malformed")))
}

#[doc(hidden)]
impl From<io::Error> for ErrorKind {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => damaged("a page lies beyond the end of the file"),
            _ if is_full(&error) => Self::DiskFull,
            _ => Self::Io(error.to_string()),
        }
    }
}

macro_rules! from_redb {
    ($($error:ident),*) => {$(
        #[doc(hidden)]
        impl From<redb::$error> for ErrorKind {
            fn from(error: redb::$error) -> Self {
                match redb::Error::from(error) {
                    redb::Error::Io(error) => error.into(),
                    redb::Error::Corrupted(_) => damaged("a page fails its checksum"),
                    other => damaged(other),
                }
            }
        }
    )*};
}
from_redb!(CommitError, DatabaseError, StorageError, TableError, TransactionError);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.display();
        match &self.kind {
            ErrorKind::Missing => write!(f, "there is no store in {path}"),
            ErrorKind::Foreign => {
                write!(
                    f,
                    "{path} holds something other than a store; a new one needs an empty directory"
                )
            }
            ErrorKind::Exists => write!(f, "{path} holds a store already; name a new directory"),
            ErrorKind::InUse => write!(f, "the store in {path} is in use; stop its broker first"),
            ErrorKind::Newer(format) => write!(
                f,
                "the store in {path} has format {format}, and this version reads up to {FORMAT}; \
                 use a newer Rebeca"
            ),
            ErrorKind::Damaged(how) => write!(
                f,
                "the store in {path} is damaged: {how}; \
                 `rebeca store salvage {path} NEW_DIR` copies what is readable"
            ),
            ErrorKind::DiskFull => write!(f, "the disk of the store in {path} is full"),
            ErrorKind::AtLimit => write!(f, "the store in {path} has reached its size limit"),
            ErrorKind::Io(error) => write!(f, "cannot use the store in {path}: {error}"),
        }
    }
}

impl std::error::Error for Error {}
