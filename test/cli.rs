//! Bad input gets one line and a failing status. These tests need no fleet.

use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use crate::harness::*;

/// Runs each subcommand that talks to a hub.
fn each_command(kubeconfig: &Path, flags: &[&str]) -> [Outcome; 3] {
    let kubeconfig = kubeconfig.to_str().unwrap();
    [
        &["manager", "--metrics-bind-address=0", "--health-probe-bind-address=0"][..],
        &["join", "member", "--cluster-kubeconfig", kubeconfig],
        &["unjoin", "member"],
    ]
    .map(|command| keelson(&[command, &["--kubeconfig", kubeconfig], flags].concat()))
}

fn write_kubeconfig(path: &Path, server: &ClosedPort) {
    let kubeconfig = json!({
        "current-context": "hub",
        "clusters": [{"name": "hub", "cluster": {"server": server.url(), "insecure-skip-tls-verify": true}}],
        "contexts": [{"name": "hub", "context": {"cluster": "hub", "user": "admin"}}],
        "users": [{"name": "admin", "user": {"token": "swordfish"}}],
    });
    fs::write(path, kubeconfig.to_string()).unwrap();
}

#[test]
fn an_unreadable_kubeconfig_is_named_and_not_quoted() {
    let folder = tempfile::tempdir().unwrap();
    let [missing, directory, garbled, binary] =
        ["missing", "dir", "garbled", "binary"].map(|it| folder.path().join(it));
    fs::create_dir(&directory).unwrap();
    fs::write(&garbled, "users:\n- user: {token: swordfish\n  ]").unwrap();
    fs::write(&binary, [0, 159, 146, 150]).unwrap();
    for path in [missing, directory, garbled, binary] {
        for outcome in each_command(&path, &[]) {
            outcome.fails_with(1, &[path.to_str().unwrap()]);
            assert!(!outcome.stderr.contains("swordfish"), "{outcome:?}");
        }
    }
}

#[test]
fn an_unreachable_hub_or_unknown_context_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let hub = ClosedPort::new();
    write_kubeconfig(file.path(), &hub);
    for outcome in each_command(file.path(), &[]) {
        outcome.fails_with(1, &[&hub.url()]);
    }
    for outcome in each_command(file.path(), &["--karmada-context=hbu"]) {
        outcome.fails_with(1, &["hbu"]);
    }
}

#[test]
fn a_bad_flag_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let hub = ClosedPort::new();
    write_kubeconfig(file.path(), &hub);
    for outcome in each_command(file.path(), &["--no-such-flag"]) {
        outcome.fails_with(2, &["--no-such-flag"]);
    }
    for (flag, code, culprit) in [
        ("--when-no-cluster-fits=shrug", 2, "shrug"),
        ("--cluster-failure-threshold=soon", 2, "soon"),
        ("--concurrent-work-syncs=0", 2, "--concurrent-work-syncs"),
        ("--feature-gates=Teleport=true", 2, "Teleport"),
        ("--leader-elect-renew-deadline=1h", 1, "--leader-elect-renew-deadline"),
        ("--skipped-propagating-namespaces=(", 1, "--skipped-propagating-namespaces"),
    ] {
        let quiet = ["manager", "--metrics-bind-address=0", "--health-probe-bind-address=0"];
        let outcome = keelson(&[&quiet[..], &["--kubeconfig", file.path().to_str().unwrap(), flag]].concat());
        outcome.fails_with(code, &[culprit]);
    }
}

#[test]
fn the_program_answers_to_the_names_in_its_image() {
    let folder = tempfile::tempdir().unwrap();
    for (name, command) in [
        ("karmada-controller-manager", "keelson manager"),
        ("karmada-agent", "keelson agent"),
        ("keelson-agent", "keelson agent"),
        ("keelson", "keelson"),
    ] {
        let link = folder.path().join(name);
        symlink(env!("CARGO_BIN_EXE_keelson"), &link).unwrap();
        let said = |arg| String::from_utf8(Command::new(&link).env_clear().arg(arg).output().unwrap().stdout).unwrap();
        let usage = format!("Usage: {command} [OPTIONS]");
        assert!(said("--help").contains(&usage), "{name}: {}", said("--help"));
        for arg in ["version", "--version"] {
            assert_eq!(said(arg), format!("keelson {}\n", env!("CARGO_PKG_VERSION")), "{name} {arg}");
        }
    }
}
