//! Reaching a pull member through its agent's tunnel.

use super::*;
use crate::registration::Registration;

#[test]
fn a_pull_member_is_reached_through_any_replica_as_far_as_its_owner_allows() {
    let fleet = Fleet::exclusive();
    let (hub, _, _, ns) = fleet.parts();
    let spare = &fleet.spare;
    let served = Served::start(&fleet);
    let registration = Registration::new(&fleet, &[]);
    // Only the agent can say that it will take the roles for impersonation.
    hub.until_present(&namespace("karmada-es-member3"));
    Account::new(&fleet, "early").grant(hub, "", proxy_right(&["member1", "member3"]));
    let lists_early = |member: &str| hub.list(&work(member, ""), "").iter().any(|it| it.to_string().contains("early"));
    eventually("a push member is sent its roles", || lists_early("member1"));
    assert!(!lists_early("member3"));
    let agent = registration.start_agent(&["--cluster-status-update-frequency=500ms"]);
    let member = cluster("member3");
    hub.until_condition(&member, "TunnelConnected", "True");
    for name in ["member3", "member3-impersonator"] {
        assert!(hub.get(&object("v1", "Secret", "karmada-cluster", name))["data"]["token"].is_null());
    }

    spare.until_present(&namespace(ns));
    let note = spare.create(&config_map(ns, "note"));
    let maps = through("member3", &collection_of(&note));
    let ada = Account::new(&fleet, "ada");
    ada.grant(hub, "", proxy_right(&["member3"]));
    ada.grant(spare, ns, json!([rule("", &["configmaps", "pods/exec"], &["*"])]));
    ada.until_answered(&maps, 200);
    ada.get(&through("member3", "/api/v1/secrets")).is_refusal(403, &ada.user);
    assert_eq!(ada.send(Request::post(&maps), &config_map(ns, "made")).code, 201);
    watch_over_websocket(&ada, &maps, "made");

    // The agent reads for an autoscaler. This member has a pod, and no metrics-server.
    let web = deployment(ns, "web", 2);
    hub.propagate(&web, on(&["member3"]));
    spare.create(&object("v1", "ServiceAccount", ns, "web"));
    let pod = web["spec"]["template"].with(object("v1", "Pod", ns, "web"));
    spare.create(&pod.with_spec(json!({"serviceAccountName": "web"})));
    let autoscaler = hub.create(&crate::autoscaling::autoscaler(&web, "web"));
    hub.until_warning(&autoscaler, &["member3: metrics.k8s.io"]);
    hub.delete(&autoscaler);

    // It estimates too. Its summary has room, but no node has the label.
    crate::capacity::add_nodes(&fleet, spare, &["4"]);
    let large = deployment(ns, "large", 1).with_spec(json!({"template": {"spec": {"nodeSelector": {"disk": "ssd"}}}}));
    hub.place(&large, on(&["member3"]).with(crate::capacity::by_room()));
    hub.until_condition_says(&binding_of(&large), "Scheduled", "False", &["too little free capacity"]);

    // Neither a user nor another cluster's agent can put a tunnel in the place of this one.
    let opening = |cluster: &str| {
        let request = Request::get(format!("/apis/tunnel.keelson.dev/v1alpha1/tunnels/{cluster}/proxy"));
        request.header("connection", "Upgrade").header("upgrade", "keelson-tunnel/1")
    };
    ada.send(opening("member3"), &Value::Null).is_refusal(403, "tunnels/proxy");
    let as_agent = registration.connection();
    assert_eq!(block_on(as_agent.relay(&opening("member1").body("".into()).unwrap())).unwrap().status(), 403);

    // The hub's requests now go to a standby, while the tunnel still ends in the leader.
    let port = free_port();
    let mut standby = fleet.another_manager(hub, &[&format!("--api-bind-address=127.0.0.1:{port}")]);
    standby.until_ready();
    let service = object("apiregistration.k8s.io/v1", "APIService", "", "v1alpha1.cluster.karmada.io");
    hub.patch(&service, json!({"spec": {"service": {"port": port}}}));
    let is_forwarded = || standby.metrics().sum("aggregated_api_requests_total", &[("code", "201")]).is_some();
    let preview = format!("{maps}?dryRun=All");
    eventually("the standby answers", || {
        ada.send(Request::post(&preview), &config_map(ns, "new")).code == 201 && is_forwarded()
    });
    watch_over_websocket(&ada, &maps, "made");
    assert_eq!(standby.metrics().sum("agent_tunnels", &[]), Some(0.0));
    hub.patch(&service, json!({"spec": {"service": {"port": served.port}}}));
    drop((standby, agent));

    let agent = registration.start_agent(&["--tunnel=read-only", "--leader-elect=false"]);
    hub.until_condition_says(&member, "TunnelConnected", "True", &["reading only"]);
    ada.until_answered(&maps, 200);
    ada.send(Request::post(&maps), &config_map(ns, "refused")).is_refusal(403, "read-only");
    ada.get(&through("member3", &format!("/api/v1/namespaces/{ns}/pods/a/exec"))).is_refusal(403, "read-only");
    drop(agent);

    let _agent = registration.start_agent(&["--tunnel=off", "--leader-elect=false"]);
    hub.until_condition(&member, "TunnelConnected", "False");
    ada.until_answered(&maps, 503).is_refusal(503, "--tunnel=off");
}
