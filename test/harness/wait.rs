//! Blocking, and waiting for conditions.

use std::{
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

use tokio::runtime::Runtime;
use tokio_util::task::AbortOnDropHandle;

/// Only a failing test waits this long.
pub(super) const TIMEOUT: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(40);

pub(super) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    RUNTIME.block_on(future)
}

pub(crate) fn in_background<T: Send + 'static>(
    future: impl Future<Output = T> + Send + 'static,
) -> AbortOnDropHandle<T> {
    AbortOnDropHandle::new(RUNTIME.spawn(future))
}

#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    retry(|| holds().then_some(()).ok_or_else(|| what.into()));
}

/// Tries until it succeeds. An error says what is awaited, and the last one fails the test.
#[track_caller]
pub(crate) fn retry<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(awaited) if start.elapsed() > TIMEOUT => panic!("gave up waiting until {awaited}"),
            Err(_) => thread::sleep(POLL),
        }
    }
}
