//! Keelson's two promises to its users: programs keep working, and stored data keeps opening. `README.md` in this
//! folder says what each test pins, and how to add a release.

mod etcd;
mod flags;
mod metrics;
mod restore;
mod rust_api;
mod scenario;
mod stored_data;

#[test]
fn keelson_accepts_every_released_command_and_flag() {
    flags::assert_accepts_released_flags("keelson", crate::harness::KEELSON);
}
