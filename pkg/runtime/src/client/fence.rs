use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;

/// Permission to write that runs out unless it is extended. Clones share it.
///
/// A leader that was frozen learns of its lost Lease only at its next renewal. The fence stops the writes that would
/// go out before that.
#[derive(Clone, Debug)]
pub struct Fence(Arc<Mutex<Access>>);

#[derive(Clone, Copy, Debug)]
enum Access {
    Always,
    Until(Instant),
    Never,
}

impl Fence {
    pub fn open() -> Self {
        Self(Arc::new(Mutex::new(Access::Always)))
    }

    pub fn closed() -> Self {
        Self(Arc::new(Mutex::new(Access::Never)))
    }

    pub fn is_open(&self) -> bool {
        match *self.0.lock() {
            Access::Always => true,
            Access::Until(deadline) => Instant::now() < deadline,
            Access::Never => false,
        }
    }

    pub fn close(&self) {
        *self.0.lock() = Access::Never;
    }

    pub(crate) fn open_until(&self, deadline: Instant) {
        *self.0.lock() = Access::Until(deadline);
    }
}
