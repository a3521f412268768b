//! One API server, as one test sees it.

use std::cell::RefCell;

use http::{Method, Request, header};
use keelson_sandbox::Cluster;
use serde_json::{Value, json};

use super::{
    Json, Metrics, block_on,
    objects::{binding_of, cluster, collection_of, object, path_of, policy_for},
    wait::{RUNTIME, TIMEOUT, retry},
};

pub(crate) struct Server {
    pub(crate) cluster: &'static Cluster,
    client: kube::Client,
    created: RefCell<Vec<Value>>,
}

impl Server {
    pub(crate) fn new(cluster: &'static Cluster) -> Self {
        let mut config = cluster.config().clone();
        config.default_retry = false;
        config.read_timeout = Some(TIMEOUT);
        let _runtime = RUNTIME.enter();
        Self { cluster, client: config.try_into().unwrap(), created: RefCell::default() }
    }

    pub(crate) fn name(&self) -> &str {
        self.cluster.name()
    }

    pub(crate) fn kubeconfig(&self) -> &str {
        self.cluster.kubeconfig().to_str().unwrap()
    }

    pub(crate) fn send(&self, method: Method, path: &str, body: Option<&Value>) -> kube::Result<String> {
        let format = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let request = Request::builder().method(method).uri(path).header(header::CONTENT_TYPE, format);
        let body = body.map(Value::to_string).unwrap_or_default();
        block_on(self.client.request_text(request.body(body.into_bytes()).unwrap()))
    }

    #[track_caller]
    pub(crate) fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Value {
        match self.send(method.clone(), path, body) {
            Ok(text) => serde_json::from_str(&text).unwrap(),
            Err(kube::Error::Api(status)) if status.code == 404 && body.is_none() => Value::Null,
            Err(error) => panic!("{method} {path} failed in {}: {error}", self.name()),
        }
    }

    /// Sends a write whose response can't be parsed.
    #[track_caller]
    pub(crate) fn write_unparsed(&self, method: Method, path: &str, body: &Value) {
        self.send(method, path, Some(body)).unwrap();
    }

    pub(crate) fn try_call(&self, method: Method, path: &str) -> kube::Result<()> {
        self.send(method, path, None).map(drop)
    }

    #[track_caller]
    pub(crate) fn get(&self, object: &Value) -> Value {
        self.call(Method::GET, &path_of(object), None)
    }

    #[track_caller]
    pub(crate) fn has(&self, object: &Value) -> bool {
        !self.get(object).is_null()
    }

    /// The objects of the same kind and namespace as `like`.
    #[track_caller]
    pub(crate) fn list(&self, like: &Value, query: &str) -> Vec<Value> {
        self.call(Method::GET, &format!("{}?{query}", collection_of(like)), None)["items"].items().into()
    }

    #[track_caller]
    pub(crate) fn create(&self, object: &Value) -> Value {
        let stored = self.call(Method::POST, &collection_of(object), Some(object));
        self.created.borrow_mut().push(object.clone());
        stored
    }

    /// What a creation would store, or why it would be refused.
    pub(crate) fn preview(&self, object: &Value) -> Result<Value, String> {
        let answer = self.send(Method::POST, &format!("{}?dryRun=All", collection_of(object)), Some(object));
        answer.map(|text| serde_json::from_str(&text).unwrap()).map_err(|error| error.to_string())
    }

    #[track_caller]
    pub(crate) fn patch(&self, object: &Value, patch: Value) -> Value {
        self.call(Method::PATCH, &path_of(object), Some(&patch))
    }

    #[track_caller]
    pub(crate) fn patch_status(&self, object: &Value, status: Value) -> Value {
        self.call(Method::PATCH, &format!("{}/status", path_of(object)), Some(&json!({"status": status})))
    }

    #[track_caller]
    pub(crate) fn delete(&self, object: &Value) {
        self.call(Method::DELETE, &format!("{}?propagationPolicy=Background", path_of(object)), None);
    }

    /// Removes an object's finalizers and deletes it, so that its controller gets no chance to clean up. A running
    /// manager may make a new one at once.
    #[track_caller]
    pub(crate) fn force_delete(&self, object: &Value) {
        let stored = self.patch(object, json!({"metadata": {"finalizers": null}}));
        self.delete(object);
        self.until(object, "is gone", |found| found["metadata"]["uid"] != stored["metadata"]["uid"]);
    }

    /// Installs a CRD, and waits until its kind is served.
    #[track_caller]
    pub(crate) fn install(&self, crd: &Value) {
        self.create(crd);
        self.until_condition(crd, "Established", "True");
    }

    /// Creates a policy for the template, and then the template. Returns the policy.
    #[track_caller]
    pub(crate) fn place(&self, template: &Value, placement: Value) -> Value {
        let policy = self.create(&policy_for(template, placement));
        self.create(template);
        policy
    }

    /// [`place`](Self::place), and waits until every copy is there.
    #[track_caller]
    pub(crate) fn propagate(&self, template: &Value, placement: Value) -> Value {
        let policy = self.place(template, placement);
        self.until_applied(template);
        policy
    }

    /// Waits until `holds` is true of the object, and returns it.
    #[track_caller]
    pub(crate) fn until(&self, object: &Value, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        retry(|| match self.get(object) {
            found if holds(&found) => Ok(found),
            found => {
                let shown = found.with(json!({"metadata": {"managedFields": null}})).to_string();
                let shown = if found.is_null() { "absent" } else { &shown[..shown.floor_char_boundary(5000)] };
                Err(format!("{} in {} {what}. It is {shown}", path_of(object), self.name()))
            }
        })
    }

    #[track_caller]
    pub(crate) fn until_present(&self, object: &Value) -> Value {
        self.until(object, "exists", |found| !found.is_null())
    }

    #[track_caller]
    pub(crate) fn until_gone(&self, object: &Value) {
        self.until(object, "is gone", Value::is_null);
    }

    /// See [`Json::resembles`].
    #[track_caller]
    pub(crate) fn until_like(&self, object: &Value, pattern: Value) -> Value {
        self.until(object, &format!("resembles {pattern}"), |found| !found.is_null() && found.resembles(&pattern))
    }

    /// Waits until the object has the condition with this status, and returns the condition.
    #[track_caller]
    pub(crate) fn until_condition(&self, object: &Value, name: &str, status: &str) -> Value {
        self.until_condition_says(object, name, status, &[])
    }

    /// Waits for a condition whose message has all of `words`.
    #[track_caller]
    pub(crate) fn until_condition_says(&self, object: &Value, name: &str, status: &str, words: &[&str]) -> Value {
        let holds = |found: &Value| found.condition(name)["status"] == status && says(found.condition(name), words);
        self.until(object, &format!("has {name}={status} {words:?}"), holds).condition(name).clone()
    }

    /// Waits until the template's binding is FullyApplied.
    #[track_caller]
    pub(crate) fn until_applied(&self, template: &Value) {
        self.until_condition(&binding_of(template), "FullyApplied", "True");
    }

    #[track_caller]
    pub(crate) fn until_schedulable(&self, name: &str) {
        self.until(&cluster(name), "is Ready, with APIs and no taint", |cluster| {
            cluster.condition("Ready")["status"] == "True"
                && !cluster["status"]["apiEnablements"].items().is_empty()
                && cluster["spec"]["taints"].items().is_empty()
        });
    }

    #[track_caller]
    pub(crate) fn events(&self, about: &Value) -> Vec<Value> {
        let ns = Some(about.namespace()).filter(|ns| !ns.is_empty()).unwrap_or("default");
        let kind = about["kind"].text();
        let name = about.name();
        let query = format!("fieldSelector=involvedObject.kind={kind},involvedObject.name={name}");
        self.list(&object("v1", "Event", ns, ""), &query)
    }

    /// Waits for an event that resembles `pattern`, and whose message has all of `words`.
    #[track_caller]
    pub(crate) fn until_event(&self, about: &Value, pattern: Value, words: &[&str]) -> Value {
        retry(|| {
            let events = self.events(about);
            events.iter().find(|event| event.resembles(&pattern) && says(event, words)).cloned().ok_or_else(|| {
                let seen = events.iter().map(|it| format!("\n  {} {} {}", it["type"], it["reason"], it["message"]));
                format!(
                    "{} has an event {pattern} that says {words:?}. It has:{}",
                    path_of(about),
                    String::from_iter(seen)
                )
            })
        })
    }

    #[track_caller]
    pub(crate) fn until_warning(&self, about: &Value, words: &[&str]) -> Value {
        self.until_event(about, json!({"type": "Warning"}), words)
    }

    /// Writes a copy's status as the member's controller would: all pods are started, and `ready` of them are ready.
    #[track_caller]
    pub(crate) fn report(&self, workload: &Value, ready: i32) {
        let copy = self.until_present(workload);
        let size = &copy["spec"]["replicas"];
        let generation = &copy["metadata"]["generation"];
        let counts =
            json!({"replicas": size, "updatedReplicas": size, "readyReplicas": ready, "availableReplicas": ready});
        self.patch_status(workload, counts.with(json!({"observedGeneration": generation})));
    }

    /// Waits until the state of a template's rollout resembles `pattern`.
    #[track_caller]
    pub(crate) fn until_rollout(&self, template: &Value, pattern: Value) {
        self.until(&binding_of(template), &format!("has a rollout like {pattern}"), |binding| {
            let state = serde_json::from_str::<Value>(binding.annotation("keelson.dev/rollout").text());
            state.is_ok_and(|state| state.resembles(&pattern))
        });
    }

    pub(crate) fn metrics(&self) -> Metrics {
        Metrics::parse(&self.send(Method::GET, "/metrics", None).unwrap())
    }

    /// Namespaces and CRDs stay: removing one keeps the servers busy for seconds, and disturbs later counts of writes.
    pub(super) fn delete_created(&self) {
        for object in self.created.take().iter().rev() {
            if !matches!(object["kind"].text(), "Namespace" | "CustomResourceDefinition") {
                self.delete(object);
            }
        }
    }
}

fn says(record: &Value, words: &[&str]) -> bool {
    words.iter().all(|word| record["message"].text().contains(word))
}
