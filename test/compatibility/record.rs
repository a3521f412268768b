//! Records what a released `keelson` stores on a hub and in two members, as a fixture for `stored_data.rs`.
//!
//! ```text
//! cargo run --example record-fixture -- RELEASED_KEELSON NEW_FOLDER
//! ```
#![allow(clippy::unwrap_used, reason = "like a test, it reports a failure by panicking")]

#[expect(dead_code, unused_imports, reason = "the tests use the rest of it")]
#[path = "../harness/mod.rs"]
mod harness;

mod dump;
mod etcd;
mod scenario;

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::Context;
use clap::Parser;

use crate::{etcd::Etcd, harness::*, scenario::*};

/// Records what a released keelson stores on a hub and in its members
#[derive(Parser)]
#[command(name = "record-fixture")]
struct Args {
    /// The released keelson binary
    keelson: PathBuf,
    /// Where the fixture goes, such as test/compatibility/stored/v2. It must not exist yet
    folder: PathBuf,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let program = args.keelson.canonicalize().with_context(|| format!("cannot find {}", args.keelson.display()))?;
    anyhow::ensure!(!args.folder.exists(), "{} exists, and a fixture is never recorded twice", args.folder.display());

    let sandbox = start_sandbox(2);
    let hub = Server::new(sandbox.hub());
    let push = Server::new(&sandbox.members()[0]);
    let pull = Server::new(&sandbox.members()[1]);
    Etcd::connect(sandbox).advance_to(FIRST_REVISION);

    let flags = ["manager", "--kubeconfig", hub.kubeconfig(), "--cluster-status-update-frequency=1s"];
    let mut manager = Manager::launch(&program, &flags, &[], &sandbox.logs());
    manager.until_ready();
    block_on(hub.cluster.start_controllers())?;
    for member in [&push, &pull] {
        member.install(&crd_of(&widget()));
    }
    let join = ["join", push.name(), "--kubeconfig", hub.kubeconfig(), "--cluster-kubeconfig", push.kubeconfig()];
    run_program(&program, &join).succeeds();
    let mut agent = register(&program, &hub, &pull, &sandbox.logs());
    hub.until_schedulable(push.name());
    hub.until_schedulable(pull.name());

    hub.create(&namespace(NS));
    place_workloads(&hub, &push, &pull);
    hold_a_withdrawal(&hub);
    defer_a_lazy_edit(&hub);
    open_a_rollout(&hub, &push, &pull);

    Manager::until_all_idle(&[&manager, &agent], &hub);
    assert!(agent.terminate().success());
    assert!(manager.terminate().success());
    fs::create_dir_all(&args.folder)?;
    dump::write(&[&hub, &push, &pull], &args.folder);
    println!("Recorded {}", args.folder.display());
    Ok(())
}

#[track_caller]
fn run_program(program: &Path, args: &[&str]) -> Outcome {
    Background::spawn(Command::new(program).env_clear().stdin(Stdio::null()).args(args)).finish()
}

/// Registers a pull member, and runs its agent as a kubelet would.
fn register(program: &Path, hub: &Server, member: &Server, folder: &Path) -> Manager {
    let printed =
        run_program(program, &["token", "create", "--print-register-command", "--kubeconfig", hub.kubeconfig()]);
    printed.succeeds();
    let identity = folder.join("agent.kubeconfig");
    let identity = identity.to_str().unwrap();
    let mut command: Vec<&str> = printed.stdout.split_whitespace().skip(1).collect();
    command.extend(["--kubeconfig", member.kubeconfig(), "--write-kubeconfig", identity]);
    run_program(program, &command).succeeds();

    let stored = agent_args(member);
    let mut args = vec!["agent"];
    args.extend(stored.iter().map(String::as_str));
    let kubeconfigs = ["--karmada-kubeconfig", identity, "--kubeconfig", member.kubeconfig()];
    let mut agent = Manager::launch(program, &args, &kubeconfigs, folder);
    agent.until_ready();
    agent
}

fn place_workloads(hub: &Server, push: &Server, pull: &Server) {
    let web = divided();
    let overriders = json!({"imageOverrider": [{"component": "Tag", "operator": "replace", "value": "1.0-north"}]});
    hub.create(&override_policy(NS, "north", &web, &["member1"], overriders));
    let placement = weighted(&[("member1", 2), ("member2", 3)]);
    hub.create(&policy_for(&web, placement).with_spec(json!({"propagateDeps": true})));
    for dependency in dependencies() {
        hub.create(&dependency);
    }
    hub.create(&web);
    hub.until_applied(&web);
    for dependency in dependencies() {
        hub.until_applied(&dependency);
    }
    push.report(&web, 2);
    pull.report(&web, 3);
    hub.until_like(&web, json!({"status": {"readyReplicas": 5}}));

    // Each member assigns its own ClusterIP to a Service, and a ClusterRole gets a cluster-scoped binding.
    hub.propagate(&object("v1", "Service", NS, "front").with_spec(json!({"ports": [{"port": 80}]})), on(BOTH));
    hub.propagate(&cluster_role("shop-reader"), on(BOTH));

    hub.install(&crd_of(&widget()));
    hub.create(&object("config.karmada.io/v1alpha1", "ResourceInterpreterCustomization", "", "widget").with_spec(
        json!({
            "target": {"apiVersion": "example.com/v1", "kind": "Widget"},
            "customizations": {
                "replicaResource": {"luaScript": "function GetReplicas(o) return o.spec.size, nil end"},
                "replicaRevision": {"luaScript": "function ReviseReplica(o, n) o.spec.size = n return o end"},
            },
        }),
    ));
    hub.place(&widget(), weighted(&[("member1", 1), ("member2", 2)]));
    push.until_like(&widget(), size(2));
    pull.until_like(&widget(), size(4));
}

fn hold_a_withdrawal(hub: &Server) {
    let policy = hub.propagate(&held(), on(BOTH));
    hub.patch(&policy, move_to(&["member1", "membr2"]));
    hub.until_warning(&held(), &["membr2"]);
}

fn defer_a_lazy_edit(hub: &Server) {
    let policy = policy_for(&lazy(), on(&["member1"])).with_spec(json!({"activationPreference": "Lazy"}));
    hub.create(&policy);
    hub.create(&lazy());
    hub.until_applied(&lazy());
    hub.patch(&policy, move_to(&["member2"]));
}

fn open_a_rollout(hub: &Server, push: &Server, pull: &Server) {
    let stages = json!([stage("member1"), stage("member2").with(json!({"approval": true}))]);
    hub.create(&strategy("gated", json!({"stages": stages})));
    hub.create(&policy_for(&staged(), on(BOTH)).with_annotations(following("gated")));
    hub.create(&staged());
    hub.until_applied(&staged());
    push.report(&staged(), 2);
    pull.report(&staged(), 2);
    hub.until_rollout(&staged(), json!({"phase": "Complete"}));

    hub.patch(&staged(), image("2.0"));
    push.until_like(&staged(), image("2.0"));
    push.report(&staged(), 2);
    hub.until_rollout(&staged(), json!({"awaiting": "member2"}));
}
