//! Pull mode. The agents are embedded in the test, as another program would embed them.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    panic::{AssertUnwindSafe, catch_unwind},
    process::Command,
    time::Duration,
};

use keelson_controllers::{Agent, AgentOptions, CancellationToken, Error, ReportSecrets};
use tokio::task::JoinHandle;

use crate::harness::*;

const NAME: &str = "member3";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

fn options(name: &str) -> AgentOptions {
    let mut options = AgentOptions::new(name);
    options.leader_election = None;
    options.report_secrets = ReportSecrets::default();
    options.clusters.status_period = Duration::from_secs(1);
    options.lease_duration = Duration::from_secs(2);
    options
}

/// A running agent. Dropping it stops it.
struct Running {
    shutdown: CancellationToken,
    task: JoinHandle<Result<(), Error>>,
    health: SocketAddr,
}

impl Running {
    fn start(hub: &kube::Config, member: &Server, mut options: AgentOptions) -> Self {
        // The agent gets a dedicated loopback address, so that nothing else takes the port first.
        let health = TcpListener::bind("127.0.0.2:0").or_else(|_| TcpListener::bind("127.0.0.1:0"));
        let health = health.unwrap().local_addr().unwrap();
        let shutdown = CancellationToken::new();
        options.health_address = Some(health);
        let run = Agent::new(hub.clone(), member.cluster.config().clone(), options).run(shutdown.clone());
        Self { shutdown, task: block_on(async { tokio::runtime::Handle::current() }).spawn(run), health }
    }

    #[track_caller]
    fn until_readyz(&self, text: &str) {
        let answer = || {
            let mut stream = TcpStream::connect(self.health).ok()?;
            let mut answer = String::new();
            stream.write_all(b"GET /readyz HTTP/1.0\r\n\r\n").ok()?;
            stream.read_to_string(&mut answer).ok().map(|_| answer)
        };
        eventually(&format!("/readyz says {text:?}"), || answer().is_some_and(|answer| answer.contains(text)));
    }

    #[track_caller]
    fn outcome(&mut self) -> Result<(), Error> {
        eventually("the agent ends", || self.task.is_finished());
        block_on(&mut self.task).unwrap()
    }

    #[track_caller]
    fn stop(mut self) {
        self.shutdown.cancel();
        self.outcome().unwrap();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.shutdown.cancel();
    }
}

/// Removes the spare's Cluster when dropped, which `unjoin` refuses to do in pull mode. Declare it before the agents,
/// so that it is dropped after them.
struct ClusterCleanup<'a>(&'a Server);

impl Drop for ClusterCleanup<'_> {
    fn drop(&mut self) {
        let hub = self.0;
        let record = cluster(NAME);
        let down = json!({"type": "Ready", "status": "False", "reason": "Over", "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"});
        // A failure here shows when the fleet is restored.
        let _ = catch_unwind(AssertUnwindSafe(|| {
            if hub.has(&record) {
                hub.patch_status(&record, json!({"conditions": [down]}));
                hub.delete(&record);
                hub.until_gone(&record);
            }
        }));
    }
}

#[track_caller]
fn until_served(fleet: &Fleet) {
    fleet.hub.until_condition(&work_of(&namespace(&fleet.ns), NAME), "Applied", "True");
    fleet.hub.until_schedulable(NAME);
}

/// The roles of `karmadactl register`, which allow no patch of a Work or a Cluster, narrowed to the Cluster's name.
fn grant(hub: &Server, user: &str, ns: &str, rules: &[(&str, &str, &[&str])]) {
    let rule = |&(resource, verbs, names): &(&str, &str, &[&str])| {
        let (resource, group) = resource.split_once('.').unwrap_or((resource, ""));
        json!({"apiGroups": [group], "resources": [resource], "verbs": Vec::from_iter(verbs.split(' ')), "resourceNames": names})
    };
    let kind = if ns.is_empty() { "ClusterRole" } else { "Role" };
    hub.create(&object(RBAC, kind, ns, user).with(json!({"rules": Vec::from_iter(rules.iter().map(rule))})));
    let binding = json!({"roleRef": {"kind": kind, "name": user}, "subjects": [{"kind": "User", "name": user}]});
    hub.create(&object(RBAC, &format!("{kind}Binding"), ns, user).with(binding));
}

#[test]
fn an_agent_with_narrow_rights_registers_executes_reports_and_withdraws() {
    let fleet = Fleet::exclusive();
    let hub = &fleet.hub;
    let spare = &fleet.spare;
    let ns = &*fleet.ns;
    let _cleanup = ClusterCleanup(&fleet.hub);
    let everywhere: [(&str, &str, &[&str]); 8] = [
        ("clusters.cluster.karmada.io", "get list watch", &[NAME]),
        ("clusters.cluster.karmada.io", "create", &[]),
        ("clusters/status.cluster.karmada.io", "update", &[NAME]),
        ("resourceinterpretercustomizations.config.karmada.io", "list watch", &[]),
        ("resourceinterpreterwebhookconfigurations.config.karmada.io", "list watch", &[]),
        ("leases.coordination.k8s.io", "get create update", &[]),
        ("services", "list watch", &[]),
        ("events", "create", &[]),
    ];
    grant(hub, ns, "", &everywhere);
    let secrets = [NAME, "member3-impersonator"];
    grant(hub, ns, "karmada-cluster", &[("secrets", "get patch", &secrets), ("secrets", "create", &[])]);
    let mut config = hub.cluster.config().clone();
    let mut options = options(NAME);
    config.auth_info.impersonate = Some(ns.into());
    options.region = Some("eu".into());
    options.report_secrets = AgentOptions::new(NAME).report_secrets;
    let agent = Running::start(&config, spare, options);

    agent.until_readyz("Work: works.work.karmada.io is forbidden");
    hub.until_present(&namespace("karmada-es-member3"));
    let works: [(&str, &str, &[&str]); 2] =
        [("works.work.karmada.io", "get list watch update", &[]), ("works/status.work.karmada.io", "update", &[])];
    grant(hub, ns, "karmada-es-member3", &works);
    until_served(&fleet);
    agent.until_readyz("200 OK");
    let spec = json!({"syncMode": "Pull", "id": spare.get(&namespace("kube-system")).uid(), "region": "eu"});
    hub.until(&cluster(NAME), "sums up its nodes", |record| record["status"]["nodeSummary"].is_object());
    let record = hub.until_like(&cluster(NAME), json!({"spec": spec}));
    let owned = json!({"metadata": {"ownerReferences": [{"uid": record.uid()}]}});
    hub.until_like(&lease("karmada-cluster", NAME), owned.with_spec(json!({"holderIdentity": NAME})));
    for (reported, account) in secrets.into_iter().zip(["karmada-member3", "karmada-impersonator"]) {
        let secret = |name| object("v1", "Secret", "karmada-cluster", name);
        let token = hub.until_like(&secret(reported), owned.clone())["data"]["token"].clone();
        assert!(token == spare.get(&secret(account))["data"]["token"], "{reported} holds another token");
    }

    let web = deployment(ns, "web", 3);
    hub.propagate(&web, on(&[NAME]));
    spare.patch_status(&web, json!({"replicas": 3, "readyReplicas": 2}));
    hub.until_like(&web, json!({"status": {"readyReplicas": 2}}));
    crate::health::start_pod(spare, &web, "CrashLoopBackOff");
    hub.until_warning(&web, &[NAME, "web-5d8f-x", "CrashLoopBackOff"]);

    hub.delete(&record);
    spare.until_gone(&web);
    hub.until_gone(&record);
    agent.until_readyz("Cluster member3 was deleted");
    assert!(!hub.has(&record) && spare.get(&namespace(ns)).is_alive());

    let role = "karmada-controller-manager:karmada-member3";
    for made in [object(RBAC, "ClusterRoleBinding", "", role), cluster_role(role), namespace("karmada-cluster")] {
        spare.delete(&made);
        spare.until_gone(&made);
    }
}

#[test]
fn an_agent_outlasts_a_hub_that_is_away_or_has_lost_its_data() {
    let fleet = Fleet::exclusive();
    let hub = &fleet.hub;
    let spare = &fleet.spare;
    let ns = &*fleet.ns;
    let _cleanup = ClusterCleanup(&fleet.hub);
    let proxy = Proxy::to(hub, &[]);
    let mut config = hub.cluster.config().clone();
    config.proxy_url = Some(proxy.url.parse().unwrap());
    proxy.cut();
    let agent = Running::start(&config, spare, options(NAME));
    agent.until_readyz("the hub at");
    proxy.reconnect();
    until_served(&fleet);
    let template = config_map(ns, "settings");
    hub.propagate(&template, on(&[NAME]));
    let uid = spare.get(&template).uid();

    proxy.cut();
    agent.until_readyz("the hub at");
    hub.patch(&template, edition(2));
    proxy.reconnect();
    assert_eq!(spare.until_like(&template, edition(2)).uid(), uid);

    proxy.cut();
    agent.until_readyz("the hub at");
    fleet.stop_manager();
    hub.list(&work(NAME, ""), "").iter().for_each(|work| hub.force_delete(work));
    hub.force_delete(&cluster(NAME));
    proxy.reconnect();
    hub.until_condition(&cluster(NAME), "Ready", "True");
    assert_eq!(spare.get(&template).uid(), uid);

    fleet.restart_manager(&[]);
    hub.patch(&template, edition(3));
    assert_eq!(spare.until_like(&template, edition(3)).uid(), uid);
}

#[test]
fn a_name_has_one_cluster_a_cluster_one_name_and_a_restart_changes_nothing() {
    let fleet = Fleet::exclusive();
    let hub = &fleet.hub;
    let spare = &fleet.spare;
    let config = fleet.hub.cluster.config();
    let _cleanup = ClusterCleanup(&fleet.hub);
    let mut elected = options(NAME);
    elected.leader_election.insert(Default::default()).namespace = "default".into();
    let leader = Running::start(config, spare, elected.clone());
    until_served(&fleet);
    for (member, name, words) in [
        (&fleet.m1, NAME, "belongs to a different cluster"),
        (spare, "alias", "is registered as member3"),
        (&fleet.m1, "member1", "is in Push mode"),
    ] {
        let refusal = Running::start(config, member, options(name)).outcome().unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
    assert!(!hub.has(&cluster("alias")));

    let taints = json!([{"key": "example.com/drain", "effect": "NoSchedule"}]);
    hub.patch(&cluster(NAME), json!({"metadata": {"labels": {"site": "edge"}}, "spec": {"taints": taints}}));
    let edited =
        hub.until(&cluster(NAME), "is graded", |it| it["status"]["resourceSummary"]["allocatableModelings"].is_array());
    let holder = || spare.get(&lease("default", "karmada-agent-member3"))["spec"]["holderIdentity"].clone();
    let first = holder();
    let successor = Running::start(config, spare, elected);
    successor.until_readyz("200 OK");
    assert_eq!(holder(), first);
    leader.stop();
    let mut renewals = std::collections::BTreeSet::new();
    eventually("the successor renews the Cluster's Lease", || {
        renewals.insert(hub.get(&lease("karmada-cluster", NAME)).version());
        renewals.len() > 8
    });
    assert_ne!(holder(), first);
    assert_eq!(hub.get(&cluster(NAME)), edited);
}

#[test]
fn a_dead_agent_makes_its_cluster_unknown_and_does_not_block_its_removal() {
    let fleet = Fleet::exclusive();
    let hub = &fleet.hub;
    let spare = &fleet.spare;
    let ns = &*fleet.ns;
    let _cleanup = ClusterCleanup(&fleet.hub);
    let patience = ["--cluster-monitor-grace-period=4s", "--cluster-startup-grace-period=1s"];
    fleet.restart_manager(&[&["--cluster-monitor-period=200ms"], &patience[..]].concat());
    hub.create(&cluster(NAME).with_spec(json!({"syncMode": "Pull"})));
    assert_eq!(hub.until_condition(&cluster(NAME), "Ready", "Unknown")["reason"], "ClusterStatusNeverUpdated");

    let agent = Running::start(hub.cluster.config(), spare, options(NAME));
    until_served(&fleet);
    let template = config_map(ns, "settings");
    hub.propagate(&template, on(&[NAME]));
    agent.stop();
    assert_eq!(hub.until_condition(&cluster(NAME), "Ready", "Unknown")["reason"], "ClusterStatusUnknown");
    hub.until_like(&cluster(NAME), json!({"spec": {"taints": [{"key": "cluster.karmada.io/unreachable"}]}}));

    let of_karmada = json!({"metadata": {"finalizers": ["karmada.io/endpointslice-controller"]}, "spec": {}});
    hub.create(&work(NAME, "collected").with(of_karmada));
    hub.delete(&cluster(NAME));
    hub.until_gone(&cluster(NAME));
    assert!(!hub.has(&namespace("karmada-es-member3")) && spare.has(&template));
}

#[test]
fn a_pull_member_takes_its_turn_in_a_rollout_and_is_rolled_back() {
    let fleet = Fleet::exclusive();
    let hub = &fleet.hub;
    let m1 = &fleet.m1;
    let spare = &fleet.spare;
    let ns = &*fleet.ns;
    let _cleanup = ClusterCleanup(&fleet.hub);
    let _agent = Running::start(hub.cluster.config(), spare, options(NAME));
    until_served(&fleet);
    let web = deployment(ns, "web", 1);
    let terms = strategy(ns, json!({"stages": [stage(NAME)], "onFailure": "Rollback"}));
    hub.create(&terms);
    hub.create(&policy_for(&web, on(&["member1", NAME])).with_annotations(following(ns)));
    hub.create(&web);
    hub.until_applied(&web);

    hub.patch(&web, image("2.0"));
    for member in [spare, m1] {
        member.until_like(&web, image("2.0"));
        assert!(member.name() != NAME || m1.get(&web).resembles(&image("1.0")));
        member.report(&web, 1);
    }
    hub.until_rollout(&web, json!({"phase": "Complete"}));

    hub.patch(&web, image("bad"));
    spare.until_like(&web, image("bad"));
    hub.patch(&terms, json!({"spec": {"progressDeadlineSeconds": 1}}));
    spare.until_like(&web, image("2.0"));
    assert!(m1.get(&web).resembles(&image("2.0")));
    hub.delete(&web);
    spare.until_gone(&web);
}

#[test]
fn a_pull_member_keeps_its_data_when_it_is_drained_and_loses_the_rest() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let spare = &fleet.spare;
    let _cleanup = ClusterCleanup(hub);
    let _agent = Running::start(hub.cluster.config(), spare, options(NAME));
    until_served(&fleet);
    let claim = object("v1", "PersistentVolumeClaim", ns, "data")
        .with_spec(json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}));
    let volumes = json!([
        {"name": "data", "persistentVolumeClaim": {"claimName": "data"}},
        {"name": "settings", "configMap": {"name": "settings"}},
    ]);
    let db = deployment(ns, "db", 1).with_spec(json!({"template": {"spec": {"volumes": volumes}}}));
    let settings = hub.create(&config_map(ns, "settings"));
    let groups = [NAME, "member1"].map(|name| json!({"affinityName": name, "clusterNames": [name]}));
    hub.create(&claim);
    hub.create(&policy_for(&db, json!({"clusterAffinities": groups})).with_spec(json!({"propagateDeps": true})));
    hub.create(&db);
    spare.report(&db, 1);
    let data = spare.until_present(&claim).uid();

    let drain = ["drain", NAME, "--yes", "--move-without-data", "--kubeconfig", hub.kubeconfig()];
    let drain = Background::spawn(Command::new(KEELSON).args(drain));
    m1.until_present(&db);
    assert!(spare.get(&db).is_alive() && spare.has(&settings));
    m1.report(&db, 1);
    drain.finish().succeeds();
    spare.until_gone(&db);
    spare.until_gone(&settings);
    hub.until_event(&claim, json!({"reason": "CopyKept"}), &[NAME]);
    assert!(spare.get(&claim).is_alive() && spare.get(&claim).uid() == data);
    hub.delete(&claim);
    spare.until(&claim, "is deleted with its template", |copy| !copy.is_alive());
}
