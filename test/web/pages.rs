//! What the pages say, and what the server refuses.

use http::{Request, header};

use super::*;

/// The text of a page's element, without its markup.
fn text_between(page: &str, start: &str, end: &str) -> String {
    let part = page.split_once(start).map_or("", |(_, rest)| rest.split(end).next().unwrap());
    let words = part.split('<').flat_map(|piece| piece.rsplit('>').next().unwrap().split_whitespace());
    words.collect::<Vec<_>>().join(" ")
}

#[test]
fn the_fleet_page_keeps_agreeing_with_status_as_objects_change_and_go() {
    let fleet = Fleet::exclusive();
    let (hub, m1, m2, ns) = fleet.parts();
    let view = LocalView::start(hub.kubeconfig());
    let client = WebClient::local(&view.url);
    let path = format!("/?namespace={ns}");
    let agrees_on = |expected: &[(&str, &str)]| {
        retry(|| {
            let report = fleet.keelson(&["status", "-o", "json"]).json();
            let states: Vec<_> =
                report["workloads"].items().iter().map(|it| (it["name"].text(), it["state"].text())).collect();
            let page = client.get(&path).body;
            let rows: Vec<_> =
                page.split(r#"<th scope="row">"#).skip(1).map(|row| text_between(row, "", "</td>")).collect();
            let has_row =
                |(name, state): &(&str, &str)| rows.iter().any(|it| it.starts_with(name) && it.ends_with(state));
            let agrees = states == expected && rows.len() == states.len() && states.iter().all(has_row);
            if agrees { Ok(()) } else { Err(format!("both show {expected:?}: {states:?} and {rows:?}")) }
        });
    };
    agrees_on(&[]);
    let web = deployment(ns, "web", 1);
    let data = object("v1", "PersistentVolumeClaim", ns, "data")
        .with_spec(json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}));
    let lost = config_map(ns, "lost");
    hub.propagate(&web, on(BOTH));
    hub.place(&lost, on(&["nowhere"]));
    m1.report(&web, 1);
    fail(m2, &web, "no room");
    agrees_on(&[("lost", "Unplaced"), ("web", "Unhealthy")]);
    client.until(&path, &["no room"]);
    client.get(&format!("{path}&cluster=member1")).has(200, &["web"]).lacks(&["no room"]);
    client.get(&format!("{path}&state=Unplaced")).has(200, &["no room"]).lacks(&["<td class=\"c bad"]);
    client.get(&format!("/cluster?name=member2&namespace={ns}")).has(200, &["Ready", "Push", "no room"]);
    hub.delete(&lost);
    hub.patch(&policy_for(&web, on(BOTH)), move_to(&["member1"]));
    agrees_on(&[("web", "Healthy")]);

    let kept = || fleet.manager().metrics().sum("held_copies", &[("state", "Kept")]).unwrap_or_default();
    eventually("no kept copy is counted", || kept() == 0.0);
    hub.propagate(&data, on(BOTH));
    hub.patch(&policy_for(&data, on(BOTH)), move_to(&["member1"]));
    client.until(&path, &["Kept", "holds data"]);
    client.get(&format!("/cluster?name=member2&namespace={ns}")).has(200, &["still here", "holds data"]);
    eventually("the kept copy is counted", || kept() == 1.0);
    hub.patch(&policy_for(&data, on(BOTH)), move_to(BOTH));
    eventually("it is counted no more", || kept() == 0.0);
    hub.create(&policy(ns, "typo", json!({"apiVersion": "apps/v1", "kind": "Deploymnt"}), on(BOTH)));
    client.until(&path, &["typo", "does not serve"]);
}

#[test]
fn a_release_shows_what_changes_but_no_secret_and_a_command_counts_only_for_the_revision_shown() {
    let fleet = Fleet::exclusive();
    let (hub, m1, _, ns) = fleet.parts();
    let web = release_awaiting_approval(&fleet);
    let view = LocalView::start(hub.kubeconfig());
    let client = WebClient::local(&view.url);
    let release = page_of("/release", &web);
    let page = client.until(&release, &["Approve member2", "app:1.0", "app:2.0", "*** (before)", "*** (after)"]);
    page.lacks(&SECRET_VALUES);
    let secret = format!("/object?kind=Secret&namespace={ns}&name=login");
    for path in [&secret, &page_of("/object", &web), &format!("/?namespace={ns}"), "/releases"] {
        client.get(path).has(200, &[]).lacks(&SECRET_VALUES);
    }
    client.get(&format!("/?namespace={ns}")).has(200, &["Needs approval", "on an earlier revision"]);
    let awaiting = || fleet.manager().metrics().sum("open_rollouts", &[("state", "AwaitingApproval")]);
    eventually("the rollout is counted", || awaiting() == Some(1.0));

    let revision = page.body.split_once(r#"name="revision" value=""#).unwrap().1.split('"').next().unwrap();
    let send = |command, revision, paused| {
        client.post(&release, &[("command", command), ("revision", revision), ("stage", "member2"), ("paused", paused)])
    };
    send("approve", "another", "false").has(409, &["has changed since you saw it"]);
    send("pause", revision, "false").has(200, &["It is paused."]);
    hub.until_rollout(&web, json!({"paused": true, "awaiting": "member2"}));
    send("undo", revision, "true").has(200, &["returns to the revision before"]);
    m1.until_like(&web, image("1.0"));
    send("resume", revision, "true").has(200, &["It is resumed."]);
    send("resume", revision, "true").has(409, &["has changed since you saw it"]);
    hub.until_rollout(&web, json!({"phase": "RolledBack"}));
    client.until(&release, &["Try again…"]).lacks(&[r#"id="resume""#]);
    eventually("it waits no more", || awaiting().unwrap_or_default() == 0.0);
}

#[test]
fn a_first_placement_that_fails_is_no_complete_release() {
    let fleet = Fleet::shared();
    let (hub, m1, _, ns) = fleet.parts();
    let web = deployment(ns, "web", 1);
    hub.create(&strategy(ns, json!({"stages": [stage("member1")]})));
    hub.create(&policy_for(&web, on(&["member1"])).with_annotations(following(ns)));
    hub.create(&web);
    fail(m1, &web, "no room");
    let view = LocalView::start(hub.kubeconfig());
    let client = WebClient::local(&view.url);
    let releases = format!("/releases?namespace={ns}");
    client.until(&releases, &["Unhealthy", "not healthy"]).lacks(&["Complete"]);
}

#[test]
fn a_plan_puts_deletions_first_hides_secrets_and_names_the_line_of_a_bad_paste() {
    let fleet = Fleet::shared();
    let (hub, _, _, ns) = fleet.parts();
    let settings = config_map(ns, "settings");
    hub.propagate(&settings, on(&["member2"]));
    let view = LocalView::start(hub.kubeconfig());
    let client = WebClient::local(&view.url);
    let plan = |paste: &str| client.post("/plan", &[("namespace", ns), ("yaml", paste)]);

    let login = object("v1", "Secret", ns, "login").with(json!({"stringData": {"password": "new-hunter2"}}));
    let moved = policy_for(&settings, on(&["member1"]));
    let paste = format!(
        "\u{feff}# moved\r\n---\r\n{moved}\r\n---\r\n{login}\r\n---\r\n{}\r\n---\r\n",
        policy_for(&login, on(BOTH))
    );
    let page = plan(&paste);
    page.has(200, &["3 to create, 0 to update, 1 to delete", "***"]).lacks(&SECRET_VALUES);
    let first = text_between(&page.body, "<summary>", "</summary>");
    assert_eq!(first, format!("− Delete ConfigMap {ns}/settings member2"));
    assert!(!hub.has(&login));

    plan("data:\n\tpassword: hunter2").has(400, &["paste:2:", "tabs"]).lacks(&SECRET_VALUES);
    plan("# one\nkind: ConfigMap").has(400, &["paste:2:", "no apiVersion"]);
    plan(&config_map(ns, "a").with(json!({"kind": HOSTILE})).to_string())
        .has(400, &["paste:1:"])
        .lacks(&["<img src=x"]);
    let items = vec![json!({"a": 1}); 60_000];
    plan(&json!({"kind": "XList", "apiVersion": "v".repeat(400_000), "items": items}).to_string())
        .has(409, &["paste:1:", "no metadata.name"]);
    plan("# nothing").has(400, &["no object"]);
    plan(&"# 1234567890123\n".repeat(400_000)).has(413, &["paste:65537:", "1 MiB"]);
    plan(&format!("{settings}\n").repeat(501)).has(413, &["paste:501:", "500 objects"]);
}

#[test]
fn a_local_view_needs_its_address_and_takes_no_order_from_another_site() {
    let fleet = Fleet::shared();
    let view = LocalView::start(fleet.hub.kubeconfig());
    assert!(view.url.starts_with("http://127.0.0.1:"), "{}", view.url);
    let stranger = WebClient::signed_out(&view.url);
    for path in ["/", "/clusters", "/cluster?name=member1", "/plan"] {
        stranger.get(path).has(401, &["keelson ui"]).lacks(&["Push"]);
    }
    assert!(!stranger.get("/?token=guessed").headers.contains_key(header::SET_COOKIE));
    stranger.post("/plan", &[("yaml", "a: 1")]).has(401, &[]);
    stranger.post("/sign-in", &[("token", "any")]).has(404, &[]);
    stranger.get("/logs?kind=Pod&name=a").has(200, &["not signed in"]);

    let user = WebClient::local(&view.url);
    let page = user.get("/clusters");
    assert!(
        page.has(200, &["member1"]).headers[header::CONTENT_SECURITY_POLICY]
            .to_str()
            .unwrap()
            .contains("default-src 'none'")
    );
    let url = format!("{}/plan", user.origin);
    user.send(Request::post(&url).header(header::ORIGIN, "http://127.0.0.1:1"), "yaml=a".into()).has(403, &[]);
    user.send(Request::get(&url).header(header::HOST, "rebound.test"), String::new()).has(403, &[]);
    user.get("/object?kind=Secret&namespace=..&name=a").has(400, &[]);
    user.get("/object?kind=Deployment.apps&namespace=default&name=absent")
        .has(404, &["has no Deployment default/absent"]);
}

#[test]
fn the_managers_view_lends_nobody_the_managers_rights() {
    let fleet = Fleet::exclusive();
    let (hub, _, _, ns) = fleet.parts();
    let (_, url) = serve_to_team(&fleet);
    let other = format!("{ns}-other");
    fleet.create_namespace(&other);
    let payroll = config_map(&other, "payroll");
    hub.propagate(&payroll, on(BOTH));
    hub.propagate(&config_map(ns, "menu"), on(&["member1"]));

    let root = Account::new(&fleet, "root");
    let grant = root.bind(hub, "", "cluster-admin");
    root.until_answered(&path_of(&payroll), 200);
    let admin = WebClient::with_token(&url, &root.token);
    admin.until("/?q=payroll", &["<b>payroll</b>", "member2"]);

    let tenant = WebClient::with_token(&url, &account_with(&fleet, "karmada-view").token);
    for path in ["/", "/?q=pay", "/clusters", "/cluster?name=member1", "/cluster?name=member2", "/releases"] {
        tenant.get(path).has(200, &["Limited"]).lacks(&["payroll", &other, "Push"]);
    }
    tenant.get("/").has(200, &["menu", "member1"]);
    tenant.get(&format!("/object?kind=ConfigMap&namespace={ns}&name=menu")).has(200, &["member1", "Healthy"]);
    tenant.get(&format!("/?namespace={other}")).has(403, &[]).lacks(&["payroll"]);
    tenant.get(&format!("/object?kind=ConfigMap&namespace={other}&name=payroll")).has(403, &[]).lacks(&["member2"]);
    tenant.post("/plan", &[("yaml", &payroll.to_string())]).has(403, &["Not allowed"]).lacks(&["member2", "edition"]);
    WebClient::signed_out(&url).get("/").has(401, &["Sign in"]).lacks(&["menu"]);

    let web = release_awaiting_approval(&fleet);
    let release = page_of("/release", &web);
    admin.until(&release, &["Approve member2", r#"id="pause""#]);
    tenant.get(&release).has(200, &["Needs approval"]).lacks(&["Approve member2", r#"id="pause""#, r#"id="undo""#]);
    fleet.m2.cluster.stop_api_server();
    tenant.until("/", &["Unreachable", "its cluster is not Ready"]);
    fleet.ensure_running(&fleet.m2);

    hub.delete(&grant);
    admin.until("/?q=payroll", &["Not allowed"]);
}
