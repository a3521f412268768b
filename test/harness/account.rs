//! A ServiceAccount on the hub, as a user who has only the rights that a test gives it.

use std::fs;

use bytes::Bytes;
use http::{Method, Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use keelson_runtime::client::{Connection, Fence};
use tempfile::NamedTempFile;

use super::*;

const RBAC: &str = "rbac.authorization.k8s.io";

pub(crate) struct Account {
    pub(crate) user: String,
    pub(crate) token: String,
    pub(crate) connection: Connection,
    name: String,
    ns: String,
    file: NamedTempFile,
}

impl Account {
    /// The name is made unique, since a member tells accounts apart by name alone.
    pub(crate) fn new(fleet: &Fleet, name: &str) -> Self {
        let ns = fleet.ns.clone();
        let name = format!("{ns}-{name}");
        let account = fleet.hub.create(&object("v1", "ServiceAccount", &ns, &name));
        let issued = fleet.hub.call(Method::POST, &format!("{}/token", path_of(&account)), Some(&json!({"spec": {}})));
        let mut kubeconfig: Value =
            serde_saphyr::from_str(&fs::read_to_string(fleet.hub.kubeconfig()).unwrap()).unwrap();
        kubeconfig["users"][0]["user"] = json!({"token": issued["status"]["token"]});
        let file = NamedTempFile::new().unwrap();
        fs::write(&file, kubeconfig.to_string()).unwrap();
        let connection = block_on(async {
            Connection::new(
                &keelson_runtime::kubeconfig::read(Some(file.path()), None).await.unwrap(),
                None,
                Fence::open(),
            )
        });
        let token = issued["status"]["token"].text().into();
        Self {
            user: format!("system:serviceaccount:{ns}:{name}"),
            token,
            connection: connection.unwrap(),
            name,
            ns,
            file,
        }
    }

    /// Deletes the account, after which the hub refuses its token.
    pub(crate) fn revoke(&self, hub: &Server) {
        hub.delete(&object("v1", "ServiceAccount", &self.ns, &self.name));
    }

    /// Binds a ClusterRole in one namespace of `server`, or with an empty one everywhere. Returns the binding.
    pub(crate) fn bind(&self, server: &Server, ns: &str, role: &str) -> Value {
        let kind = if ns.is_empty() { "ClusterRoleBinding" } else { "RoleBinding" };
        server.create(&object(&format!("{RBAC}/v1"), kind, ns, &format!("{}-{role}", self.name)).with(json!({
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "ServiceAccount", "namespace": self.ns, "name": self.name}],
        })))
    }

    /// As [`Self::bind`], for a new role with these rules.
    pub(crate) fn grant(&self, server: &Server, ns: &str, rules: Value) -> Value {
        let name = format!("{}-{}", self.name, keelson_core::object::names::digest(rules.to_string().as_bytes()));
        server.create(&object(&format!("{RBAC}/v1"), "ClusterRole", "", &name).with(json!({"rules": rules})));
        self.bind(server, ns, &name)
    }

    /// Returns when the answer's headers have arrived.
    pub(crate) fn open(&self, request: http::request::Builder, body: &Value) -> Response<Incoming> {
        let body = if body.is_null() { Bytes::new() } else { body.to_string().into() };
        block_on(self.connection.relay(&request.header("content-type", "application/json").body(body).unwrap()))
            .unwrap()
    }

    pub(crate) fn send(&self, request: http::request::Builder, body: &Value) -> Answer {
        let (head, body) = self.open(request, body).into_parts();
        let warnings = head.headers.get_all("warning").iter().map(|warning| warning.to_str().unwrap()).collect();
        let body = serde_json::from_slice(&block_on(body.collect()).unwrap().to_bytes()).unwrap_or_default();
        Answer { code: head.status.as_u16(), warnings, body }
    }

    pub(crate) fn get(&self, path: &str) -> Answer {
        self.send(Request::get(path), &Value::Null)
    }

    pub(crate) fn create(&self, object: &Value) -> Answer {
        self.send(Request::post(collection_of(object)), object)
    }

    /// RBAC takes a moment to apply, on the hub and then in a member.
    #[track_caller]
    pub(crate) fn until_answered(&self, path: &str, code: u16) -> Answer {
        wait::retry(|| match self.get(path) {
            answer if answer.code == code => Ok(answer),
            answer => Err(format!("{path} answers {code}. It answers {answer:?}")),
        })
    }

    #[track_caller]
    pub(crate) fn keelson(&self, args: &[&str]) -> Outcome {
        keelson(&[args, &["--kubeconfig", self.file.path().to_str().unwrap(), "-n", &self.ns]].concat())
    }
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) code: u16,
    pub(crate) warnings: String,
    pub(crate) body: Value,
}

impl Answer {
    #[track_caller]
    pub(crate) fn is_refusal(&self, code: u16, words: &str) {
        assert!(self.code == code && self.body["message"].text().contains(words), "{self:?}");
    }
}

pub(crate) fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}
