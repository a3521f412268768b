//! `clusters/proxy` to push members.

use keelson_runtime::client::{Connection, Fence};

use super::*;

#[test]
fn a_user_reaches_a_member_as_themselves_and_no_further() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let before = hub.get(&cluster("member1"));
    let served = Served::start(&fleet);
    assert_eq!(hub.get(&cluster("member1"))["metadata"]["uid"], before["metadata"]["uid"]);

    fleet.kubectl(&["patch", "cluster", "member1", "-p", r#"{"spec":{"region":"eu"}}"#]).succeeds();

    let note = m1.create(&config_map(ns, "note"));
    let maps = through("member1", &collection_of(&note));
    let ada = Account::new(&fleet, "ada");
    ada.get(&maps).is_refusal(403, "clusters/proxy");
    ada.get(&path_of(&cluster("member1"))).is_refusal(403, &ada.user);
    let proxy_binding = ada.grant(hub, "", proxy_right(&["member1"]));
    eventually("the member itself refuses", || {
        ada.get(&maps).body["message"].text().contains("cannot list resource \"configmaps\"")
    });
    ada.grant(m1, ns, json!([rule("", &["configmaps"], &["get", "list", "watch", "create"])]));
    ada.until_answered(&maps, 200);
    assert_eq!(ada.send(Request::post(&maps), &config_map(ns, "made")).code, 201);
    ada.get(&through("member2", &collection_of(&note))).is_refusal(403, "clusters/proxy");
    ada.keelson(&["get", "cm", "-C", "member1"]).shows(&[&["CLUSTER", "NAME"], &["member1", "made"]]);
    watch_over_websocket(&ada, &maps, "note");

    // Tools that list every kind of the hub go on working, though no member has metrics.
    [hub, m1]
        .into_iter()
        .for_each(|server| drop(ada.grant(server, ns, json!([rule("metrics.k8s.io", &["pods"], &["list"])]))));
    let listed = ada.until_answered(&format!("/apis/metrics.k8s.io/v1beta1/namespaces/{ns}/pods"), 200);
    assert!(listed.warnings.contains("member1 is left out: it has no metrics-server"), "{}", listed.warnings);

    // No header, and no path, makes her somebody else.
    let secrets = through("member1", "/api/v1/secrets");
    let forged = Request::get(&secrets).header("x-remote-user", "admin").header("x-remote-group", "system:masters");
    ada.send(forged, &Value::Null).is_refusal(403, &ada.user);
    ada.send(Request::get(&secrets).header("impersonate-user", "admin"), &Value::Null).is_refusal(403, "impersonate");
    for escape in ["/../../member2/proxy/api", "/%2e%2e/%2e%2e/member2/proxy/api", "/..%2f..%2fmember2/proxy/api"] {
        let answer = ada.get(&through("member1", escape));
        assert!([400, 403].contains(&answer.code), "{escape}: {answer:?}");
    }
    let mut direct = kube::Config::new(format!("https://127.0.0.1:{}", served.port).parse().unwrap());
    direct.accept_invalid_certs = true;
    let forged = Request::get(&secrets).header("x-remote-user", "admin").header("x-remote-group", "system:masters");
    let answer = block_on(async {
        Connection::new(&direct, None, Fence::open()).unwrap().send(forged.body("".into()).unwrap()).await
    });
    assert_eq!(answer.unwrap().status(), 401);
    let large = config_map(ns, "large").with(json!({"data": {"a": "x".repeat(4 << 20)}}));
    let body = large.to_string().into();
    // The hub may cut the upload off before the refusal gets back.
    let answer = block_on(ada.connection.send(Request::post(&maps).body(body).unwrap()));
    assert!(answer.as_ref().ok().is_none_or(|answer| !answer.status().is_success()) && !m1.has(&large));

    // A reader that has stalled, with more to read than any buffer holds, is in nobody's way.
    let bulky = m1.create(&config_map(ns, "bulky"));
    let stalled = ada.open(Request::get(format!("{maps}?watch=true&resourceVersion=0")), &Value::Null);
    for round in 0..20 {
        m1.patch(&bulky, json!({"data": {"a": round.to_string().repeat(400_000)}}));
    }
    assert_eq!(ada.get(&format!("{maps}/note")).code, 200);
    fleet.flush();
    drop(stalled);

    // A deleted Cluster ends its streams.
    let spare = fleet.join_spare();
    ada.grant(hub, "", proxy_right(&["member3"]));
    ada.grant(spare, "", json!([rule("", &["namespaces"], &["list", "watch"])]));
    let namespaces = through("member3", "/api/v1/namespaces");
    ada.until_answered(&namespaces, 200);
    let mut watch =
        ada.open(Request::get(format!("{namespaces}?watch=true&resourceVersion=0")), &Value::Null).into_body();
    assert!(shows(&mut watch, "kube-system"));
    fleet.unjoin(spare, &[]).succeeds();
    assert!(!shows(&mut watch, "what no namespace is called"));
    ada.get(&namespaces).is_refusal(404, "member3");

    hub.delete(&proxy_binding);
    ada.until_answered(&maps, 403);
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "", "karmada-impersonator");
    m1.until(&role, "has forgotten her", |role| !role["rules"].to_string().contains("-ada"));

    drop(served);
    assert_eq!(hub.get(&cluster("member1"))["metadata"]["uid"], before["metadata"]["uid"]);
}
