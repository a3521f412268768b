//! Finds the pods of what the user wrote, in each member.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use keelson_core::object::{ObjectExt, ObjectId};
use kube::core::Selector;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answers, Member, MemberError, Members, objects::Query};
use crate::Error;

const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";

/// Which pods a command is about.
#[derive(Clone, Debug, Default)]
pub struct PodQuery {
    /// Empty for every namespace.
    pub namespace: String,
    /// The kind and the name of a pod, or of something that selects pods.
    pub object: Option<(String, String)>,
    pub label_selector: String,
}

impl PodQuery {
    pub fn of(id: &ObjectId) -> Self {
        let kind = format!("{}.{}", id.gvk.kind, id.gvk.group()).trim_end_matches('.').into();
        Self { namespace: id.namespace.clone(), object: Some((kind, id.name.clone())), label_selector: String::new() }
    }

    /// `is_complete` says whether every member has answered.
    pub fn nothing_found(&self, is_complete: bool) -> Error {
        let what = self.object.as_ref().map_or("that selector".into(), |(kind, name)| format!("{kind}/{name}"));
        let doubt = if is_complete { "" } else { ", but not every member gave an answer" };
        Error::Refused(format!("found no pod for {what} in the namespace {}{doubt}", self.namespace))
    }
}

impl Members {
    /// The clusters in which to look for the pods.
    pub async fn choose_for_pods(&self, query: &PodQuery) -> Result<Vec<Member>, Error> {
        let template = query.object.as_ref().and_then(|(kind, name)| self.template(kind, &query.namespace, name));
        self.choose(&query.namespace, template.as_ref()).await
    }

    pub async fn pods(&self, members: &[Member], query: &PodQuery) -> Answers<Vec<Value>> {
        Self::ask_each(members, async |cluster| self.select(cluster, query, "pods").await).await
    }

    /// The objects of `kind`, which is pods or their metrics, that the query selects in one member.
    pub(super) async fn select(&self, cluster: &str, query: &PodQuery, kind: &str) -> Result<Vec<Value>, MemberError> {
        let items = async |query: Query<'_>| Ok(self.list_in(cluster, query).await?.items.unwrap_or_default());
        let all =
            Query { kind, namespace: &query.namespace, label_selector: &query.label_selector, ..Query::default() };
        let Some((owner_kind, name)) = &query.object else { return items(all).await };
        if self.resolve_on_hub(owner_kind).is_some_and(|served| served.resource.kind == "Pod") {
            return items(Query { name, ..all }).await;
        }
        // The member's own copy is read, since an override may have changed its selector.
        let Some(owner) = items(Query { kind: owner_kind, name, ..all }).await?.pop() else { return Ok(Vec::new()) };
        let selector = if owner.kind() == "CronJob" {
            let mut jobs = items(Query { kind: "jobs.batch", label_selector: "", ..all }).await?;
            jobs.retain(|job| job["metadata"]["ownerReferences"][0]["uid"] == owner.uid());
            if jobs.is_empty() {
                return Ok(Vec::new());
            }
            Some(format!("job-name in ({})", jobs.iter().map(ObjectExt::name).collect::<Vec<_>>().join(",")))
        } else {
            selector_of(&owner)
        };
        let mut selector = selector.ok_or_else(|| MemberError::NoSelector(format!("{owner_kind}/{name}")))?;
        if !query.label_selector.is_empty() {
            selector = format!("{selector},{}", query.label_selector);
        }
        items(Query { label_selector: &selector, ..all }).await
    }
}

/// `None` in place of a selector that would select every pod.
fn selector_of(owner: &Value) -> Option<String> {
    let written = &owner["spec"]["selector"];
    let is_plain_map = written.as_object().is_some_and(|labels| labels.values().all(Value::is_string));
    let selector = match written {
        // A custom workload that can be scaled has it here, as text.
        Value::Null => owner["status"]["selector"].as_str()?.into(),
        _ => {
            let written = if is_plain_map { &json!({"matchLabels": written}) } else { written };
            Selector::try_from(LabelSelector::deserialize(written).ok()?).ok()?.to_string()
        }
    };
    (!selector.is_empty()).then_some(selector)
}

/// The container that kubectl would choose.
pub fn default_container(pod: &Value) -> &str {
    pod.annotation(DEFAULT_CONTAINER).unwrap_or(pod["spec"]["containers"][0]["name"].as_str().unwrap_or_default())
}

pub fn is_ready(pod: &Value) -> bool {
    let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
    pod["metadata"]["deletionTimestamp"].is_null()
        && conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_selector_is_read_and_an_empty_one_selects_nothing() {
        let expression = json!({"key": "tier", "operator": "In", "values": ["a", "b"]});
        for (owner, expected) in [
            (json!({"spec": {"selector": {"matchLabels": {"app": "web"}}}}), Some("app=web")),
            (json!({"spec": {"selector": {"matchExpressions": [expression]}}}), Some("tier in (a,b)")),
            (json!({"spec": {"selector": {"app": "web"}}}), Some("app=web")),
            (json!({"status": {"selector": "app=db"}}), Some("app=db")),
            (json!({"spec": {"selector": {}}}), None),
            (json!({"data": {}}), None),
        ] {
            assert_eq!(selector_of(&owner).as_deref(), expected, "{owner}");
        }
    }
}
