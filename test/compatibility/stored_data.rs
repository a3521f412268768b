//! The current manager and agent take up what each release stored.

use std::{fs, path::Path};

use super::{
    restore::{kubeconfig_of, restore},
    scenario::*,
};
use crate::harness::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../test/compatibility/stored");

#[test]
fn format_1_is_taken_up_with_no_write_to_a_member_and_carries_on() {
    let hub = RestoredHub::from_fixture("v1");
    let meters = hub.members().map(|member| {
        // A meter expects its server to have counted a write, and this one has only just started.
        member.preview(&config_map(NS, "dry-run")).unwrap();
        WriteMeter::start(member)
    });

    let stored_works = hub.members().map(|member| hub.server.list(&work(member.name(), ""), "")).concat();
    let mut manager = hub.start_manager();
    let mut agent = hub.start_agent();
    hub.until_every_work_is_executed(&manager, &hub.push);
    hub.until_every_work_is_executed(&agent, &hub.pull);
    hub.until_every_binding_is_reconciled(&manager);
    Manager::until_all_idle(&[&manager, &agent], &hub.server);
    for meter in &meters {
        meter.assert_silent();
    }

    // A record that no longer matches costs no write while the copy equals its manifest. It shows only when the Work's
    // status is next written, so make the executors write every status again.
    assert!(agent.terminate().success());
    assert!(manager.terminate().success());
    for work in &stored_works {
        hub.server.patch_status(work, json!({"manifestStatuses": null}));
    }
    let manager = hub.start_manager();
    let agent = hub.start_agent();
    for stored in &stored_works {
        let work = hub.server.until(stored, "is reported again", |it| it["status"]["manifestStatuses"].is_array());
        assert_eq!(record_of(&work), record_of(stored), "the digests of {} have changed", path_of(stored));
    }

    edits_reach_both_members(&hub);
    // A late write that the first reading missed would show here.
    Manager::until_all_idle(&[&manager, &agent], &hub.server);
    for meter in &meters {
        let one_each = ["configmaps", "deployments", "widgets"].map(|resource| (resource.to_owned(), 1));
        assert_eq!(meter.read(), Writes::from(one_each));
    }

    an_account_loses_the_secret_that_the_hub_supplied(&hub);
    the_withdrawal_is_held_until_the_typo_is_removed(&hub);
    the_lazy_edit_waits_for_its_template(&hub);
    the_rollout_is_approved_and_undone(&hub);
    a_deleted_template_takes_its_copies_and_dependencies_with_it(&hub);
}

/// The digests that say which manifest gave which copy.
#[track_caller]
fn record_of(work: &Value) -> &str {
    work.condition("keelson.dev/Recorded")["message"].as_str().expect("the Work has no record")
}

/// A fixture on servers of its own.
struct RestoredHub {
    server: Server,
    push: Server,
    pull: Server,
    sandbox: &'static keelson_sandbox::Sandbox,
}

impl RestoredHub {
    fn from_fixture(version: &str) -> Self {
        let sandbox = start_sandbox(2);
        let server = Server::new(sandbox.hub());
        let push = Server::new(&sandbox.members()[0]);
        let pull = Server::new(&sandbox.members()[1]);
        restore(sandbox, &[&server, &push, &pull], &Path::new(FIXTURES).join(version));
        for member in [&push, &pull] {
            assert!(
                server.has(&work_of(&divided(), member.name())),
                "the fixture lacks the Works of {}",
                member.name()
            );
        }
        block_on(server.cluster.start_controllers()).unwrap();
        Self { server, push, pull, sandbox }
    }

    fn members(&self) -> [&Server; 2] {
        [&self.push, &self.pull]
    }

    fn start_manager(&self) -> Manager {
        let args = ["manager", "--kubeconfig", self.server.kubeconfig()];
        let mut manager = Manager::launch(KEELSON.as_ref(), &args, &[], &self.sandbox.logs());
        manager.until_ready();
        manager
    }

    /// The agent gets the arguments that the release stored. It impersonates its registered user, so that it has only
    /// the rights that the hub gives that user.
    fn start_agent(&self) -> Manager {
        let mut kubeconfig = kubeconfig_of(&self.server);
        let user = &mut kubeconfig["users"][0]["user"];
        user["as"] = json!("system:karmada:agent:member2");
        user["as-groups"] = json!(["system:karmada:agents"]);
        let file = self.sandbox.folder().join("agent.kubeconfig");
        fs::write(&file, kubeconfig.to_string()).unwrap();

        let stored = agent_args(&self.pull);
        let mut args: Vec<&str> = stored.iter().map(String::as_str).collect();
        args.extend(["--karmada-kubeconfig", file.to_str().unwrap(), "--kubeconfig", self.pull.kubeconfig()]);
        let mut agent = Manager::agent(&args, &self.sandbox.logs());
        agent.until_ready();
        agent
    }

    #[track_caller]
    fn until_every_work_is_executed(&self, executor: &Manager, member: &Server) {
        let works = self.server.list(&work(member.name(), ""), "").len();
        eventually(&format!("each of the {works} Works of {} is executed", member.name()), || {
            let executed =
                executor.metrics().sum("work_sync_workload_duration_seconds_count", &[("result", "success")]);
            executed >= Some(works as f64)
        });
    }

    /// A binding that renders differently now would change its Works, and so the members.
    #[track_caller]
    fn until_every_binding_is_reconciled(&self, manager: &Manager) {
        let namespaced = self.server.list(&binding_of(&divided()), "").len();
        let cluster_scoped = self.server.list(&binding_of(&cluster_role("")), "").len();
        eventually("every binding is reconciled", || {
            let reconciled =
                manager.metrics().sum("binding_sync_work_duration_seconds_count", &[("result", "success")]);
            reconciled >= Some((namespaced + cluster_scoped) as f64)
        });
    }

    #[track_caller]
    fn rollout(&self, verb: &str) {
        keelson(&["rollout", verb, "deployment/staged", "-n", NS, "--kubeconfig", self.server.kubeconfig()]).succeeds();
    }
}

impl Drop for RestoredHub {
    /// A sandbox lasts as long as the process, and these API servers would only slow the remaining tests.
    fn drop(&mut self) {
        self.sandbox.clusters().for_each(keelson_sandbox::Cluster::stop_api_server);
    }
}

fn edits_reach_both_members(hub: &RestoredHub) {
    hub.server.patch(&divided(), replicas(10));
    hub.push.until_like(&divided(), image("1.0-north").with(replicas(4)));
    hub.pull.until_like(&divided(), image("1.0").with(replicas(6)));

    hub.server.patch(&widget(), size(9));
    hub.push.until_like(&widget(), size(3));
    hub.pull.until_like(&widget(), size(6));

    let [settings, _] = dependencies();
    hub.server.patch(&settings, edition(2));
    hub.push.until_like(&settings, edition(2));
    hub.pull.until_like(&settings, edition(2));
}

/// Only the Work's record tells this secret from one that the member added, which would stay.
fn an_account_loses_the_secret_that_the_hub_supplied(hub: &RestoredHub) {
    let [_, account] = dependencies();
    hub.server.patch(&account, json!({"secrets": null}));
    for member in hub.members() {
        member.until_like(&account, json!({"secrets": null}));
    }
}

fn the_withdrawal_is_held_until_the_typo_is_removed(hub: &RestoredHub) {
    let uid = hub.pull.get(&held()).uid();
    hub.server.patch(&held(), edition(2));
    assert_eq!(hub.pull.until_like(&held(), edition(2)).uid(), uid);
    hub.server.until_condition_says(&binding_of(&held()), "Scheduled", "True", &["membr2", "kept"]);

    hub.server.patch(&policy_for(&held(), json!({})), move_to(&["member1"]));
    hub.pull.until_gone(&held());
    assert!(hub.push.has(&held()));
}

fn the_lazy_edit_waits_for_its_template(hub: &RestoredHub) {
    assert!(hub.push.has(&lazy()) && !hub.pull.has(&lazy()));
    hub.server.patch(&lazy(), edition(2));
    hub.pull.until_like(&lazy(), edition(2));
    hub.push.until_gone(&lazy());
}

fn the_rollout_is_approved_and_undone(hub: &RestoredHub) {
    hub.server.until_rollout(&staged(), json!({"awaiting": "member2"}));
    assert!(hub.push.get(&staged()).resembles(&image("2.0")));
    assert!(hub.pull.get(&staged()).resembles(&image("1.0")));

    hub.rollout("approve");
    hub.pull.until_like(&staged(), image("2.0"));
    hub.pull.report(&staged(), 2);
    hub.server.until_rollout(&staged(), json!({"phase": "Complete"}));

    // By now, image 1.0 is only in the RolloutRevision that the release stored.
    hub.rollout("undo");
    for member in hub.members() {
        member.until_like(&staged(), image("1.0"));
    }
}

fn a_deleted_template_takes_its_copies_and_dependencies_with_it(hub: &RestoredHub) {
    hub.server.delete(&divided());
    for member in hub.members() {
        member.until_gone(&divided());
        for dependency in dependencies() {
            member.until_gone(&dependency);
        }
    }
}
