//! A stage's outside check.

use std::{io, net::Ipv4Addr, sync::Arc};

use axum::{Router, extract::Request};
use http::{StatusCode, header};
use parking_lot::Mutex;
use tokio::{net::TcpListener, task::JoinHandle};

use crate::harness::*;

/// An HTTP server on loopback. With no answer set, it hangs.
struct Gate {
    url: String,
    answer: Arc<Mutex<Option<(u16, String)>>>,
    /// The last request's path and credentials.
    last_request: Arc<Mutex<String>>,
    task: JoinHandle<io::Result<()>>,
}

impl Gate {
    fn serve(answer: Option<(u16, &str)>) -> Self {
        let answer = Arc::new(Mutex::new(answer.map(|(status, body)| (status, body.to_owned()))));
        let last_request = Arc::<Mutex<String>>::default();
        let shared = (answer.clone(), last_request.clone());
        let router = Router::new().fallback(async move |request: Request| {
            *shared.1.lock() = format!("{} {:?}", request.uri(), request.headers().get(header::AUTHORIZATION));
            let answer = shared.0.lock().clone();
            match answer {
                Some((status, body)) => (StatusCode::from_u16(status).unwrap(), body),
                None => std::future::pending().await,
            }
        });
        let listener = block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let task = block_on(async { Some(tokio::spawn(axum::serve(listener, router).into_future())) }).unwrap();
        Self { url, answer, last_request, task }
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// A ConfigMap whose second edition has reached `member1`, and needs the gate for `member2`.
fn edited(fleet: &Fleet, gate: Value, terms: Value) -> Value {
    let (hub, m1, _, ns) = fleet.parts();
    let stages = json!([stage("member1"), stage("member2").with(json!({"gate": gate}))]);
    hub.create(&strategy(ns, json!({"stages": stages}).with(terms)));
    let settings = config_map(ns, "settings");
    hub.create(&policy_for(&settings, on(BOTH)).with_annotations(following(ns)));
    hub.create(&settings);
    hub.until_applied(&settings);
    hub.patch(&settings, edition(2));
    m1.until_like(&settings, edition(2));
    settings
}

/// Shortens the deadline once only the gate can miss it. Before that it also times `member1`'s own step.
fn set_gate_deadline(fleet: &Fleet, template: &Value, seconds: u32) {
    fleet.hub.until(&binding_of(template), "waits for its gate", |binding| {
        binding.annotation("keelson.dev/rollout").text().contains("its gate")
    });
    fleet.hub.patch(&strategy(&fleet.ns, json!({})), json!({"spec": {"progressDeadlineSeconds": seconds}}));
}

#[test]
fn a_query_that_answers_nonsense_holds_its_stage_until_it_passes() {
    let fleet = Fleet::shared();
    let (hub, _, m2, ns) = fleet.parts();
    let gate = Gate::serve(Some((200, "<html>Sign in</html>")));
    let token = json!({"type": "keelson.dev/gate-token", "stringData": {"token": "sesame"}});
    hub.create(&object("v1", "Secret", "karmada-cluster", ns).with(token));
    let query = json!({"url": gate.url, "query": "errors_${name}", "max": 1, "tokenSecretName": ns});
    let settings = edited(&fleet, query, json!({}));
    hub.until_warning(&settings, &["not Prometheus' answer"]);
    assert_eq!(*gate.last_request.lock(), r#"/api/v1/query?query=errors_settings Some("Bearer sesame")"#);
    assert!(m2.get(&settings).resembles(&edition(1)));

    let sample = json!({"status": "success", "data": {"resultType": "scalar", "result": [0, "0.5"]}});
    *gate.answer.lock() = Some((200, sample.to_string()));
    m2.until_like(&settings, edition(2));
}

#[test]
fn a_lasting_refusal_rolls_the_release_back() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, _) = fleet.parts();
    let gate = Gate::serve(Some((412, "")));
    let settings = edited(&fleet, json!({"url": gate.url}), json!({"onFailure": "Rollback"}));
    set_gate_deadline(&fleet, &settings, 3);
    hub.until_rollout(&settings, json!({"phase": "RolledBack"}));
    m1.until_like(&settings, edition(1));
    assert!(m2.get(&settings).resembles(&edition(1)));
}

#[test]
fn a_gate_that_hangs_is_told_and_fails_nothing() {
    let fleet = Fleet::shared();
    let (hub, _, m2, _) = fleet.parts();
    let gate = Gate::serve(None);
    let settings = edited(&fleet, json!({"url": gate.url}), json!({}));
    set_gate_deadline(&fleet, &settings, 5);
    hub.until_warning(&settings, &["no answer within 10 s"]);
    fleet.flush();
    hub.until_rollout(&settings, json!({"phase": "Progressing"}));
    assert!(m2.get(&settings).resembles(&edition(1)));
}

#[test]
fn a_members_credentials_are_never_sent_to_a_gate() {
    let fleet = Fleet::shared();
    let gate = Gate::serve(Some((200, "")));
    let settings = edited(&fleet, json!({"url": gate.url, "tokenSecretName": "member1"}), json!({}));
    fleet.hub.until_warning(&settings, &["there is no Secret", "keelson.dev/gate-token"]);
    assert_eq!(*gate.last_request.lock(), "");
}
