//! A test target of the `keelson-agent` package, because Cargo builds a binary only for its own package's tests.
#![cfg(test)]

mod flags;

#[test]
fn keelson_agent_accepts_every_released_flag() {
    flags::assert_accepts_released_flags("keelson-agent", env!("CARGO_BIN_EXE_keelson-agent"));
}
