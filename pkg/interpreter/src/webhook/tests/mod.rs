//! Real calls, to TLS servers on loopback addresses. Names are resolved by a table that records each look-up.

mod answers;
mod configuration;
mod outages;
mod routes;
mod server;
#[path = "../../../../../cmd/keelson/examples/widget_webhook/handler.rs"]
mod widget;

use std::{
    collections::HashMap,
    io,
    net::{IpAddr, Ipv4Addr},
    sync::Arc,
};

use async_trait::async_trait;
use keelson_core::object::Gvk;
use keelson_runtime::Key;
use parking_lot::Mutex;
use serde_json::{Value, json};

use self::server::{Authority, Reply, Server, as_widget};
use super::{Dns, ServiceAddress, Webhooks};
use crate::{ChangeSubscription, Interpreter, changes::Listeners};

const SERVICE_NAME: &str = "hook.ns.svc";

#[derive(Default)]
struct FakeDns {
    asked: Mutex<Vec<String>>,
}

#[async_trait]
impl Dns for FakeDns {
    async fn look_up(&self, host: &str) -> io::Result<Vec<IpAddr>> {
        self.asked.lock().push(host.into());
        match host {
            SERVICE_NAME | "hooks.example.com" => Ok(vec![Ipv4Addr::LOCALHOST.into()]),
            _ => Err(io::Error::other("no such host")),
        }
    }
}

struct Hub {
    authority: Authority,
    services: Arc<Mutex<HashMap<Key, Arc<ServiceAddress>>>>,
    dns: Arc<FakeDns>,
    webhooks: Arc<Webhooks>,
    interpreter: Interpreter,
    /// For each change that was announced, whether it concerned Widgets.
    changes: Arc<Mutex<Vec<bool>>>,
    _subscription: ChangeSubscription,
}

impl Hub {
    fn new() -> Self {
        let services = Arc::new(Mutex::new(HashMap::new()));
        let dns = Arc::new(FakeDns::default());
        let listeners = Listeners::default();
        let changes = Arc::new(Mutex::new(Vec::new()));
        let cache = services.clone();
        let recorded = changes.clone();
        let _subscription = listeners
            .add(move |affected| recorded.lock().push(affected.includes(&Gvk::new("example.com/v1", "Widget"))));
        let webhooks = Arc::new(Webhooks::new(move |key| cache.lock().get(key).cloned(), dns.clone(), listeners));
        let interpreter = Interpreter::built_in().preceded_by(webhooks.clone());
        Self { authority: Authority::new(), services, dns, webhooks, interpreter, changes, _subscription }
    }

    /// A hub with a hook for every kind, whose server is behind a ClusterIP.
    async fn served_by(reply: impl Fn(&Value) -> Reply + Send + Sync + 'static) -> (Self, Server) {
        let hub = Self::new();
        let server = Server::start("127.96.0.10:0", hub.authority.issue(SERVICE_NAME), reply).await;
        hub.point_at(&server);
        (hub, server)
    }

    fn point_at(&self, server: &Server) {
        self.set_service(json!({"clusterIP": server.address.ip(), "ports": [{"port": server.address.port()}]}));
        self.configure("widgets", [self.hook(server.address.port(), json!({}))]);
    }

    fn set_service(&self, spec: Value) {
        self.services.lock().insert(Key::new("ns", "hook"), Arc::new(serde_json::from_value(spec).unwrap()));
    }

    /// A hook for everything, edited by a merge patch.
    fn hook(&self, port: u16, edits: Value) -> Value {
        let mut hook = json!({
            "name": "all.example.com", "interpreterContextVersions": ["v1alpha1"],
            "clientConfig": {
                "caBundle": self.authority.bundle(),
                "service": {"namespace": "ns", "name": "hook", "port": port, "path": "/interpret"},
            },
            "rules": [{"operations": ["*"], "apiGroups": ["*"], "apiVersions": ["*"], "kinds": ["*"]}],
        });
        json_patch::merge(&mut hook, &edits);
        hook
    }

    fn configure(&self, name: &str, hooks: impl IntoIterator<Item = Value>) {
        let configuration = json!({"metadata": {"name": name}, "webhooks": Vec::from_iter(hooks)});
        self.webhooks.configure(name, Some(&serde_json::from_value(configuration).unwrap()));
    }

    async fn size_of(&self, object: &Value) -> Result<Option<i32>, String> {
        Ok(self.interpreter.replicas(object).await.map_err(|error| error.to_string())?.map(|size| size.count))
    }

    async fn size(&self) -> Result<Option<i32>, String> {
        self.size_of(&widget("a")).await
    }

    fn look_ups(&self) -> Vec<String> {
        self.dns.asked.lock().clone()
    }

    fn take_changes(&self) -> Vec<bool> {
        std::mem::take(&mut self.changes.lock())
    }
}

fn widget(name: &str) -> Value {
    json!({
        "apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"namespace": "ns", "name": name},
        "spec": {"size": 6, "config": "settings"},
    })
}

/// How every error of the hook in [`Hub::served_by`] starts.
fn failure(server: &Server, cause: &str) -> String {
    format!("webhook widgets/all.example.com at {} (Service ns/hook) failed: {cause}", server.address)
}
