//! Kills the manager after every single write, while autoscalers, a quota, a remedy and shared Services come and go, and
//! while the descheduler moves a replica.

use super::{Relayed, check, until_ok};
use crate::{
    autoscaling::{autoscaler, miss, on_schedule},
    capacity::{add_nodes, by_room, leave_one_unschedulable, shares},
    harness::*,
    quotas::requesting,
    services::{GATE, enable_exports, endpoints, export_and_import, named_slice, service, shared, slice},
};

const FLAGS: &[&str] = &["--leader-elect=false", GATE, "--cluster-status-update-frequency=500ms"];
const MOST_CRASHES: usize = 120;

/// Makes a change, and lets each manager make one write until `is_done`.
fn crash_until(fleet: &Relayed, change: impl FnOnce(), is_done: impl Fn() -> Result<(), String>) {
    fleet.kill_manager();
    change();
    for _ in 0..MOST_CRASHES {
        fleet.interceptor.arm(1, WriteFault::DropLaterRequests);
        let manager =
            fleet.another_manager(&fleet.hub, &[&["--kubeconfig", fleet.relays[0].kubeconfig()], fleet.flags].concat());
        until_ok(|| if fleet.interceptor.has_fired() { Ok(()) } else { is_done() });
        drop(manager);
        println!("crashed after {:?}", fleet.interceptor.writes());
        if is_done().is_ok() {
            fleet.interceptor.reset();
            return fleet.start_manager();
        }
    }
    panic!("the writes never end");
}

#[test]
fn a_crash_after_each_write_of_an_extension_converges_and_leaks_nothing() {
    let fleet = Relayed::new(Fleet::exclusive(), FLAGS);
    let (hub, m1, m2, ns) = fleet.parts();
    enable_exports(&fleet, m1);
    let [export, import] = export_and_import(ns, "api");
    let originals = [("web", 1), ("api", 2)].map(|(service, address)| m1.create(&slice(ns, service, address)));
    let [bounded, timed] = ["bounded", "timed"].map(|name| hub.create(&deployment(ns, name, 9)));
    let rules = json!([{"name": "once", "schedule": "0 9 29 2 *", "targetReplicas": 2}]);
    let schedule = hub.create(&on_schedule(&timed, "timed", rules));
    hub.until(&schedule, "awaits its time", |found| !found["status"].is_null());

    let web = shared(ns, "web", &["member1"], &["member2"]);
    let hard = json!({"pods": "5"});
    let quota = object("policy.karmada.io/v1alpha1", "FederatedResourceQuota", ns, "pods")
        .with_spec(json!({"overall": hard, "staticAssignments": [{"clusterName": "member1", "hard": hard}]}));
    let remedy = object("remedy.karmada.io/v1alpha1", "Remedy", "", ns)
        .with_spec(json!({"actions": ["TrafficControl"], "clusterAffinity": {"clusterNames": ["member1"]}}));
    let made = [
        (m2, named_slice(ns, "member1-web-a"), endpoints(1)),
        (hub, named_slice(ns, "imported-member1-api-a"), endpoints(2)),
        (m1, object("v1", "ResourceQuota", ns, "pods"), json!({"spec": {"hard": hard}})),
    ];
    let remedy_actions = || hub.get(&cluster("member1"))["status"]["remedyActions"].items().len();
    let create = || {
        for object in [&service(ns, "web"), &web, &import, &quota, &remedy, &autoscaler(&bounded, "bounded")] {
            hub.create(object);
        }
        hub.place(&export, on(&["member1"]));
        miss(hub, &schedule, &[("once", "2020-02-29T09:00:00Z")]);
    };
    crash_until(&fleet, create, || {
        made.iter().try_for_each(|(server, object, pattern)| check(server, object, Some(pattern.clone())))?;
        check(hub, &service(ns, "derived-api"), Some(json!({})))?;
        check(m2, &service(ns, "web"), Some(json!({})))?;
        check(hub, &bounded, Some(replicas(5)))?;
        check(hub, &timed, Some(replicas(2)))?;
        if remedy_actions() == 1 { Ok(()) } else { Err("member1 lacks its remedy".into()) }
    });
    assert_eq!(hub.get(&timed)["metadata"]["generation"], 2);

    let staying = m2.get(&service(ns, "web"));
    let delete = || [&web, &export, &quota, &remedy].into_iter().for_each(|object| hub.delete(object));
    crash_until(&fleet, delete, || {
        made.iter().try_for_each(|(server, object, _)| check(server, object, None))?;
        check(hub, &web, None)?;
        let works = BOTH.iter().flat_map(|member| hub.list(&work(member, ""), ""));
        let manifests = works.map(|work| work["spec"]["workload"]["manifests"][0].clone());
        match manifests.filter(|it| it.namespace() == ns).find(|it| it["kind"] != "Service") {
            Some(leaked) => Err(format!("a Work still has {}", leaked["kind"])),
            None if remedy_actions() > 0 => Err("member1 keeps its remedy".into()),
            None => Ok(()),
        }
    });
    assert_eq!(m2.get(&staying).uid(), staying.uid());
    assert!(originals.iter().all(|original| m1.get(original) == *original));
}

#[test]
fn a_crash_after_each_write_of_descheduling_moves_one_replica_once() {
    const DESCHEDULING: &[&str] = &[
        "--leader-elect=false",
        "--enable-scheduler-estimator",
        "--controllers=*,descheduler",
        "--descheduling-interval=200ms",
        "--cluster-status-update-frequency=500ms",
    ];
    let fleet = Relayed::new(Fleet::exclusive(), DESCHEDULING);
    let (hub, m1, m2, ns) = fleet.parts();
    add_nodes(&fleet, m2, &["8"]);
    let web = deployment(ns, "web", 2).with(requesting("1"));
    hub.propagate(&web, on(BOTH).with(by_room()));
    let staying = m2.until_like(&web, replicas(2));
    add_nodes(&fleet, m1, &["8"]);

    let has_moved = || [m1, m2].into_iter().try_for_each(|member| check(member, &web, Some(replicas(1))));
    crash_until(&fleet, || leave_one_unschedulable(m2, &web), has_moved);
    hub.until_applied(&web);
    hub.until_like(&binding_of(&web), shares(&[("member1", 1), ("member2", 1)]));
    let left = m2.get(&web);
    assert_eq!((left.uid(), &left["metadata"]["generation"]), (staying.uid(), &json!(2)));
}
