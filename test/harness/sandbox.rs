//! Real servers in a temporary folder.

use keelson_sandbox::{MemberKind, Options, Sandbox};

use super::{block_on, process::Undertaker};

/// The servers die at the same moment, and may write a last file.
const REMOVE_FOLDER: &str = r#"for try in 1 2 3; do rm -rf "$1"; sleep 1; [ -e "$1" ] || exit; done"#;

/// A hub, whose controllers are the caller's to start, and bare members. They last until this process ends.
pub(crate) fn start_sandbox(members: usize) -> &'static Sandbox {
    let folder = tempfile::Builder::new().prefix("keelson-test-").tempdir().unwrap().keep();
    let undertaker = Undertaker::spawn(REMOVE_FOLDER, &folder);
    let mut options = Options::new(folder);
    (options.members, options.member_kind) = (members, MemberKind::Bare);
    (options.disposable, options.defer_hub_controllers) = (true, true);
    let sandbox = block_on(Sandbox::start(options)).unwrap_or_else(|error| panic!("{error}"));
    &Box::leak(Box::new((sandbox, undertaker))).0
}
