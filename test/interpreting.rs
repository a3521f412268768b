//! Custom kinds, through the example webhook behind a Service, and through Lua.

#[path = "../cmd/keelson/examples/widget_webhook/handler.rs"]
mod handler;
#[path = "../cmd/keelson/examples/widget_webhook/server.rs"]
mod server;

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::{net::TcpListener, runtime::Handle};
use tokio_util::task::AbortOnDropHandle;

use crate::harness::*;

const CONFIG: &str = "config.karmada.io/v1alpha1";

fn size(count: i32) -> Value {
    json!({"spec": {"size": count}})
}

/// A Widget of size 6, of a kind that every cluster serves and no other test uses.
fn widget(fleet: &Fleet) -> Value {
    let (hub, m1, m2, ns) = fleet.parts();
    let widget = object(&format!("{ns}.example.com/v1"), "Widget", ns, "gear").with(size(6));
    hub.install(&crd_of(&widget));
    fleet.enable_api(m1, &widget);
    fleet.enable_api(m2, &widget);
    widget
}

fn one_to_two() -> Value {
    weighted(&[("member1", 1), ("member2", 2)])
}

fn customization(widget: &Value, scripts: &[(&str, &str)]) -> Value {
    let scripts: Value = scripts.iter().map(|(operation, script)| (*operation, json!({"luaScript": script}))).collect();
    let target = json!({"apiVersion": widget["apiVersion"], "kind": "Widget"});
    object(CONFIG, "ResourceInterpreterCustomization", "", widget.namespace())
        .with_spec(json!({"target": target, "customizations": scripts}))
}

/// The example webhook, with a certificate for the name `hook.<namespace>.svc` only, which no resolver knows.
struct Hook {
    identity: rcgen::CertifiedKey<rcgen::KeyPair>,
    service: Value,
    port: u16,
}

impl Hook {
    fn configure(fleet: &Fleet) -> Self {
        let ns = &fleet.ns;
        let identity = rcgen::generate_simple_self_signed([format!("hook.{ns}.svc")]).unwrap();
        // Each Service has a loopback address of its own, so any port is free.
        let port = 18443;
        let client = json!({"caBundle": BASE64_STANDARD.encode(identity.cert.pem()), "service": {"namespace": ns, "name": "hook", "port": port}});
        let rule = json!({"operations": ["*"], "apiGroups": [format!("{ns}.example.com")], "apiVersions": ["*"], "kinds": ["*"]});
        let hook = json!({"name": "widgets.example.com", "interpreterContextVersions": ["v1alpha1"], "clientConfig": client, "rules": [rule]});
        let service = object("v1", "Service", ns, "hook").with_spec(json!({"ports": [{"port": port}]}));
        fleet.hub.create(&service);
        fleet.hub.create(
            &object(CONFIG, "ResourceInterpreterWebhookConfiguration", "", ns).with(json!({"webhooks": [hook]})),
        );
        Self { identity, service, port }
    }

    /// Serves at the Service's present address, until the result is dropped.
    fn listen(&self, hub: &Server) -> impl Drop + use<> {
        let address = hub.get(&self.service)["spec"]["clusterIP"].text().to_owned();
        let tls =
            server::acceptor(self.identity.cert.pem().as_bytes(), self.identity.signing_key.serialize_pem().as_bytes());
        let listener = block_on(TcpListener::bind((address, self.port))).unwrap();
        let runtime = block_on(async { Handle::current() });
        AbortOnDropHandle::new(runtime.spawn(server::serve(listener, tls.unwrap())))
    }
}

#[test]
fn a_webhook_divides_retains_reflects_aggregates_and_names_dependencies() {
    let fleet = Fleet::shared();
    let (hub, m1, m2, ns) = fleet.parts();
    let hook = Hook::configure(&fleet);
    let _serving = hook.listen(hub);
    let widget = widget(&fleet).with_spec(json!({"config": "settings"}));
    let settings = hub.create(&config_map(ns, "settings"));
    hub.create(&policy_for(&widget, one_to_two()).with_spec(json!({"propagateDeps": true})));
    hub.create(&widget);
    m1.until_like(&widget, size(2));
    assert!(m1.has(&settings));

    m1.patch(&widget, json!({"spec": {"shard": "a"}}));
    hub.patch(&widget, size(9));
    assert_eq!(m1.until_like(&widget, size(3))["spec"]["shard"], "a");
    m2.until_like(&widget, size(6));
    m1.patch_status(&widget, json!({"up": 3, "noise": "x"}));
    m2.patch_status(&widget, json!({"up": 1}));
    hub.until_like(&widget, json!({"status": {"up": 4}}));
    let items = json!([{"status": {"up": 3, "noise": null}, "health": "Healthy"}, {"health": "Unhealthy"}]);
    hub.until_like(&binding_of(&widget), json!({"status": {"aggregatedStatus": items}}));
}

#[test]
fn a_webhook_that_is_down_changes_nothing_and_is_followed_to_its_new_address() {
    let fleet = Fleet::shared();
    let (hub, m1, _, _) = fleet.parts();
    let hook = Hook::configure(&fleet);
    let serving = hook.listen(hub);
    let widget = widget(&fleet);
    hub.propagate(&widget, one_to_two());

    drop(serving);
    hub.patch(&widget, size(9));
    hub.until_warning(&widget, &["widgets.example.com", hub.get(&hook.service)["spec"]["clusterIP"].text()]);
    fleet.flush();
    assert!(m1.get(&widget).resembles(&size(2)));

    // Only an absent Service is looked up by name, so it gets its new address without being deleted.
    hub.patch(
        &hook.service,
        json!({"spec": {"type": "ExternalName", "externalName": "localhost", "clusterIP": "", "clusterIPs": null}}),
    );
    hub.patch(&hook.service, json!({"spec": {"type": "ClusterIP", "externalName": null}}));
    let _serving = hook.listen(hub);
    m1.until_like(&widget, size(3));
}

#[test]
fn a_script_takes_effect_at_once_beats_a_webhook_and_never_falls_through() {
    let fleet = Fleet::shared();
    let (hub, m1, _, _) = fleet.parts();
    let widget = widget(&fleet);
    hub.propagate(&widget, one_to_two());
    assert!(m1.get(&widget).resembles(&size(6)), "with no rule, every member gets it whole");

    let hook = Hook::configure(&fleet);
    let _serving = hook.listen(hub);
    m1.until_like(&widget, size(2));
    let doubling = hub
        .create(&customization(&widget, &[("replicaResource", "function GetReplicas(w) return 2 * w.spec.size end")]));
    m1.until_like(&widget, size(4));

    hub.patch(
        &doubling,
        customization(&widget, &[("replicaResource", "function GetReplicas(w)\n  error('no idea')\nend")]),
    );
    hub.until_warning(&widget, &[doubling.name(), "line 2", "no idea"]);
    fleet.flush();
    assert!(m1.get(&widget).resembles(&size(4)));

    hub.delete(&doubling);
    m1.until_like(&widget, size(2));
}

#[test]
fn an_aggregation_that_builds_on_its_own_output_comes_to_rest() {
    let fleet = Fleet::shared();
    let (hub, _, _, _) = fleet.parts();
    let widget = widget(&fleet);
    let counting =
        "function AggregateStatus(w) w.status = {up = 0, runs = (w.status and w.status.runs or 0) + 1} return w end";
    hub.create(&customization(&widget, &[("statusAggregation", counting)]));
    hub.propagate(&widget, on(BOTH));
    hub.until_like(&widget, json!({"status": {"up": 0}}));
    eventually("a flush passes with no further run", || {
        let before = hub.get(&widget).version();
        fleet.flush();
        hub.get(&widget).version() == before
    });
}

#[test]
fn a_script_that_does_not_compile_is_told_on_its_customization() {
    let fleet = Fleet::shared();
    let widget = object(&format!("{}.example.com/v1", fleet.ns), "Widget", &fleet.ns, "gear");
    let broken = fleet.hub.create(&customization(&widget, &[("retention", "\nfunction Retain(")]));
    fleet.hub.until_warning(&broken, &["line 2"]);
}

#[test]
fn a_plan_names_the_scripts_that_cannot_run() {
    let fleet = Fleet::exclusive();
    let widget = object(&format!("{}.example.com/v1", fleet.ns), "Widget", &fleet.ns, "gear");
    let scripts = [
        ("statusReflection", "function ReflectStatus(object); goto done;; ::done:: return {} end"),
        ("healthInterpretation", "function InterpretHealth(object)\ngoto absent end"),
    ];
    fleet.hub.create(&customization(&widget, &scripts));
    let plan = fleet.keelson(&["plan"]);
    let named: Vec<_> = plan.stderr.lines().filter(|line| line.contains("can't run")).collect();
    let cause = "its InterpretHealth script can't run: line 2: goto absent has no visible label";
    assert!(matches!(named[..], [line] if line.contains(&fleet.ns) && line.contains(cause)), "{plan:?}");
}
