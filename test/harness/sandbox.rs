//! Real servers in a temporary folder.

use keelson_sandbox::{MemberKind, Options, Sandbox};
use parking_lot::Mutex;

use super::{block_on, process::Watchdog};

/// It retries because the servers are killed at the same moment, and may still write a file.
const REMOVE_FOLDER: &str = r#"for try in 1 2 3; do rm -rf "$1"; sleep 1; [ -e "$1" ] || exit; done"#;

/// Held while a sandbox starts. It picks its ports some time before it binds them, and another could pick the same.
pub(super) static STARTING: Mutex<()> = Mutex::new(());

/// Starts a hub and members that run no workload controllers. The caller starts the hub's controllers. The servers run
/// until this process ends.
pub(crate) fn start_sandbox(members: usize) -> &'static Sandbox {
    let folder = tempfile::Builder::new().prefix("keelson-test-").tempdir().unwrap().keep();
    let watchdog = Watchdog::spawn(REMOVE_FOLDER, &folder);
    let mut options = Options::new(folder);
    options.members = members;
    options.member_kind = MemberKind::Bare;
    options.disposable = true;
    options.defer_hub_controllers = true;
    let _starting = STARTING.lock();
    let sandbox = block_on(Sandbox::start(options)).unwrap_or_else(|error| panic!("{error}"));
    &Box::leak(Box::new((sandbox, watchdog))).0
}
