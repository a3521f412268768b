//! Turns signals into a request to stop.

use std::{fs, io, process};

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// A token that SIGINT, SIGTERM or SIGHUP cancels. After that, SIGINT or SIGTERM ends the process at once. SIGHUP never
/// does, because a terminal that closes sends it twice.
pub(crate) fn shutdown() -> io::Result<CancellationToken> {
    let token = CancellationToken::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let is_hangup = kind == SignalKind::hangup();
        if is_hangup && is_ignored(kind) {
            continue;
        }
        let mut signals = signal(kind)?;
        let token = token.clone();
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                if token.is_cancelled() && !is_hangup {
                    process::exit(128 + kind.as_raw_value());
                }
                token.cancel();
            }
        });
    }
    Ok(token)
}

/// Whether the parent, such as `nohup`, asked for the signal to be ignored. Only on Linux can this be read without
/// unsafe code, so elsewhere it is false.
fn is_ignored(kind: SignalKind) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask & (1 << (kind.as_raw_value() - 1)) != 0)
}
