//! Files that only their owner may read, and locks between processes.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use crate::error::{Error, IoContext};

pub(crate) fn create_private_folder(path: &Path) -> Result<(), Error> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).cannot("create", path)
}

/// Replaces the file atomically, with mode 0600.
pub(crate) fn write_private(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(contents.as_ref())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().cannot("write", path)
}

/// Removes a folder with all that it holds, if it exists.
pub(crate) fn remove_folder(path: &Path) -> Result<(), Error> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.cannot("remove", path),
    }
}

/// An exclusive lock, which the kernel releases if its holder dies.
pub(crate) struct Lock(File);

impl Lock {
    /// Returns `None` while another holder has the lock.
    pub(crate) fn try_take(path: &Path) -> Result<Option<Self>, Error> {
        let file = File::options().create(true).append(true).open(path).cannot("open", path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).cannot("lock", path),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread has just forked shares the descriptor until it execs.
        let _ = self.0.unlock();
    }
}
