//! The web view. `journeys` drives it in a browser, and `pages` over plain HTTP.

mod browser;
mod journeys;
mod pages;

use crate::harness::*;

/// What a member might say to run a script in the page, or to break out of an attribute or an event stream.
const HOSTILE: &str = "\"><img src=x onerror=window.hacked=1><script>window.hacked=1</script>";

/// Has a member's copy of a Deployment fail, with this message.
fn fail(member: &Server, workload: &Value, message: &str) {
    let generation = member.until_present(workload)["metadata"]["generation"].clone();
    let failure = json!({"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": message});
    let counts = json!({"replicas": 0, "readyReplicas": 0, "availableReplicas": 0, "updatedReplicas": 0});
    member.patch_status(workload, counts.with(json!({"observedGeneration": generation, "conditions": [failure]})));
}

/// Rolls out a new image and a new password, until `member2` waits for approval. Returns the Deployment.
fn release_awaiting_approval(fleet: &Fleet) -> Value {
    let (hub, m1, m2, ns) = fleet.parts();
    let login =
        hub.create(&object("v1", "Secret", ns, "login").with(json!({"stringData": {"password": "old-hunter2"}})));
    let volumes = json!({"volumes": [{"name": "login", "secret": {"secretName": "login"}}]});
    let web = deployment(ns, "web", 1).with_spec(json!({"template": {"spec": volumes}}));
    let stages = json!([stage("member1"), stage("member2").with(json!({"approval": true}))]);
    hub.create(&strategy(ns, json!({"stages": stages, "batchSeconds": 1})));
    hub.create(&policy_for(&web, on(BOTH)).with_annotations(following(ns)).with_spec(json!({"propagateDeps": true})));
    hub.create(&web);
    [m1, m2].into_iter().for_each(|member| member.report(&web, 1));
    fleet.keelson(&["rollout", "status", "deploy/web"]).succeeds();
    hub.patch(&login, json!({"stringData": {"password": "new-hunter2"}}));
    hub.patch(&web, image("2.0"));
    m1.until_like(&web, image("2.0"));
    m1.report(&web, 1);
    m1.until_like(&login, json!({"data": hub.get(&login)["data"]}));
    hub.until_rollout(&web, json!({"awaiting": "member2"}));
    web
}

/// The password of that release in every form: plain, and in base64 before and after.
const SECRET_VALUES: [&str; 3] = ["hunter2", "b2xkLWh1bnRlcjI", "bmV3LWh1bnRlcjI"];

fn page_of(path: &str, workload: &Value) -> String {
    format!(
        "{path}?kind=Deployment.apps&namespace={}&name={}",
        workload["metadata"]["namespace"].text(),
        workload.name()
    )
}

/// Restarts the manager with a web view. Returns its flag and its address.
fn serve_to_team(fleet: &Exclusive) -> (String, String) {
    let address = format!("127.0.0.1:{}", free_port());
    let flag = format!("--ui-bind-address={address}");
    fleet.restart_manager(&[&flag]);
    (flag, format!("http://{address}"))
}

/// A user with one role, in the test's namespace.
fn account_with(fleet: &Fleet, role: &str) -> Account {
    let account = Account::new(fleet, role);
    account.bind(&fleet.hub, &fleet.ns, role);
    account.until_answered(&collection_of(&binding_of(&config_map(&fleet.ns, ""))), 200);
    account
}
