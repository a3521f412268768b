//! Asks the hub whether a caller may do what it asks.
//!
//! The hub has checked once already. It is asked again because a front proxy's certificate vouches only for who the
//! caller is, and another proxy may hold one too.

use std::{collections::HashMap, sync::Arc, time::Duration};

use http::Method;
use k8s_openapi::api::authorization::v1::SubjectAccessReview;
use keelson_core::{access::path::ResourcePath, object::split_api_version};
use keelson_runtime::{api::Api, client::Connection};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{authentication::Caller, response::StatusError};

const ALLOWED_FOR: Duration = Duration::from_secs(10);
const MAX_REMEMBERED: usize = 4096;

/// A SubjectAccessReview's `resourceAttributes`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Action {
    verb: &'static str,
    group: String,
    resource: String,
    subresource: String,
    namespace: String,
    name: String,
}

impl Action {
    pub(crate) fn new(method: &Method, path: &ResourcePath) -> Self {
        let verb = match *method {
            Method::GET | Method::HEAD if path.name.is_empty() => "list",
            Method::GET | Method::HEAD => "get",
            Method::POST => "create",
            Method::PUT => "update",
            Method::PATCH => "patch",
            Method::DELETE => "delete",
            _ => "",
        };
        Self {
            verb,
            group: split_api_version(&path.api_version).0.into(),
            resource: path.resource.into(),
            subresource: path.subresource.into(),
            namespace: path.namespace.into(),
            name: path.name.into(),
        }
    }

    /// What only a cluster's own agent, and the hub's administrators, may do.
    pub(crate) fn report_on(cluster: &str) -> Self {
        Self {
            verb: "update",
            group: "cluster.karmada.io".into(),
            resource: "clusters".into(),
            subresource: "status".into(),
            namespace: String::new(),
            name: cluster.into(),
        }
    }
}

pub(crate) struct Authorizer {
    reviews: Api,
    allowed: Mutex<HashMap<(Arc<Caller>, Action), Instant>>,
}

impl Authorizer {
    pub(crate) fn new(hub: &Connection) -> Self {
        Self { reviews: Api::of::<SubjectAccessReview>(hub), allowed: Mutex::default() }
    }

    pub(crate) async fn authorize(&self, caller: &Arc<Caller>, action: Action) -> Result<(), StatusError> {
        let key = (caller.clone(), action);
        if caller.groups.iter().any(|group| group == "system:masters")
            || self.allowed.lock().get(&key).is_some_and(|at| at.elapsed() < ALLOWED_FOR)
        {
            return Ok(());
        }
        let Caller { user, uid, groups, extra } = &**caller;
        let decoded = |key: &str| percent_encoding::percent_decode_str(key).decode_utf8_lossy().into_owned();
        let extra: HashMap<_, _> = extra.iter().map(|(key, values)| (decoded(key), values)).collect();
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview",
            "spec": {"user": user, "uid": uid, "groups": groups, "extra": extra, "resourceAttributes": key.1},
        });
        let answer = self.reviews.create("", &review).await.and_then(|answer| Ok(answer.parse::<Value>()?));
        let answer =
            answer.map_err(|error| StatusError::unavailable(format!("cannot check the caller's rights: {error}")))?;
        if answer["status"]["allowed"] != true {
            let Action { verb, resource, subresource, name, .. } = &key.1;
            let resource = format!("{resource}/{subresource}");
            return Err(StatusError::forbidden(format!(
                "{user} may not {verb} {} {name:?}",
                resource.trim_end_matches('/')
            )));
        }
        let mut allowed = self.allowed.lock();
        if allowed.len() >= MAX_REMEMBERED {
            allowed.clear();
        }
        allowed.insert(key, Instant::now());
        Ok(())
    }
}
