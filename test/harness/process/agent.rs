//! `keelson agent`, which is watched and stopped just as a manager is.

use std::path::Path;

use super::{KEELSON, Manager};

impl Manager {
    pub(crate) fn agent(flags: &[&str], logs: &Path) -> Self {
        Self::launch(KEELSON.as_ref(), &[&["agent"], flags].concat(), &[], logs)
    }
}
