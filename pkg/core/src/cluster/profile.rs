//! A Cluster as a ClusterProfile, in SIG Multicluster's inventory API.

use keelson_api::{
    cluster::{Cluster, READY},
    keys::annotation,
    meta::{Condition, ConditionStatus, Conditions, Time},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    access::apis::proxy_path,
    object::{Marks, ObjectExt, meta::MetaExt, names::digest, selector::name_of, syntax::is_label_value},
};

pub const GROUP: &str = "multicluster.x-k8s.io";
pub const KIND: &str = "ClusterProfile";
const MANAGER_LABEL: &str = "x-k8s.io/cluster-manager";
const MEMBER_ID_LABEL: &str = "multicluster.x-k8s.io/inventory-member-id";
const HEALTHY: &str = "ControlPlaneHealthy";
const JOINED: &str = "Joined";
const ID: &str = "cluster.clusterset.k8s.io";
const REGION: &str = "topology.kubernetes.io/region";
const ZONES: &str = "keelson.dev/zones";
const PROVIDER: &str = "keelson.dev/provider";
const MAX_VALUE_BYTES: usize = 1024;

/// A hub, as the one that publishes profiles.
pub struct Publisher {
    pub api_version: String,
    pub manager_name: String,
    /// Tells this hub's profiles from those of another with the same manager name.
    pub hub_id: String,
    pub hub_url: String,
    /// The hub's CA bundle, in base64.
    pub authorities: Option<String>,
    pub tls_server_name: Option<String>,
}

/// What has to be sent by server-side apply to bring a profile up to date.
#[derive(Debug, Default, PartialEq)]
pub struct Update {
    pub main: Option<Value>,
    pub status: Option<Value>,
}

impl Publisher {
    pub fn owns(&self, profile: &Value) -> bool {
        profile["spec"]["clusterManager"]["name"] == self.manager_name.as_str()
            && profile.annotation(annotation::PUBLISHED_BY) == Some(&self.hub_id)
    }

    /// `stored` is null if there is no profile yet. What others have added to it is left alone.
    pub fn update(&self, cluster: &Cluster, namespace: &str, stored: &Value, now: Time) -> Update {
        let metadata = json!({"namespace": namespace, "name": name_of(cluster)});
        let blank = json!({"apiVersion": self.api_version, "kind": KIND, "metadata": metadata});

        let mut main = blank.clone();
        main["metadata"]["labels"] = json!(cluster.metadata.labels.clone().unwrap_or_default());
        main.set_mark(Marks::Labels, MANAGER_LABEL, &self.manager_name);
        main.set_mark(Marks::Labels, MEMBER_ID_LABEL, &member_id(cluster));
        main.set_mark(Marks::Annotations, annotation::PUBLISHED_BY, &self.hub_id);
        main["spec"] = json!({"displayName": name_of(cluster), "clusterManager": {"name": self.manager_name}});
        // The stored profile doesn't show which of its labels were ours, so this shows that one has been dropped.
        let fingerprint = digest(json!([main["metadata"], main["spec"]]).to_string().as_bytes());
        main.set_mark(Marks::Annotations, annotation::FINGERPRINT, &fingerprint);

        let mut with_status = blank;
        with_status["status"] = self.status(cluster, &stored["status"], now);
        let is_status_current = self.own_part(&stored["status"]) == self.own_part(&with_status["status"]);
        Update { main: (!includes(stored, &main)).then_some(main), status: (!is_status_current).then_some(with_status) }
    }

    /// It has no counts, which would change all the time, and no credential.
    fn status(&self, cluster: &Cluster, stored: &Value, now: Time) -> Value {
        let reported = cluster.status.as_ref();
        let mut conditions = Conditions::deserialize(&stored["conditions"]).unwrap_or_default();
        conditions.0.retain(|condition| [HEALTHY, JOINED].contains(&condition.type_.as_str()));
        let healthy = match reported.and_then(|status| status.conditions.get(READY)) {
            Some(ready) if ready.is_true() => Condition::new(HEALTHY, true, "ClusterReady", "Its Cluster is Ready."),
            Some(ready) => Condition::new(HEALTHY, ready.status, "ClusterNotReady", cut(&ready.message)),
            None => Condition::new(HEALTHY, ConditionStatus::Unknown, "NoReport", "It has yet to report."),
        };
        conditions.set(healthy, now);
        let joined = if cluster.metadata.is_deleting() {
            Condition::new(JOINED, false, "Leaving", "Its Cluster is being deleted.")
        } else {
            Condition::new(JOINED, true, "Joined", "It is a member of the hub.")
        };
        conditions.set(joined, now);

        let spec = &cluster.spec;
        let properties =
            [(ID, &spec.id), (REGION, &spec.region), (ZONES, &spec.zones.join(",")), (PROVIDER, &spec.provider)];
        let properties = properties.iter().filter(|(_, value)| !value.is_empty());
        let properties: Vec<_> = properties.map(|(name, value)| json!({"name": name, "value": cut(value)})).collect();

        // One token for the hub opens every member, so every profile names the same Secret for the secretreader plugin.
        let exec = json!({"clusterName": format!("{}-hub", self.manager_name)});
        let mut access = json!({
            "server": format!("{}{}", self.hub_url.trim_end_matches('/'), proxy_path(name_of(cluster))),
            "extensions": [{"name": "client.authentication.k8s.io/exec", "extension": exec}],
        });
        access.set_or_omit_at(&["certificate-authority-data"], self.authorities.as_deref().unwrap_or_default());
        access.set_or_omit_at(&["tls-server-name"], self.tls_server_name.as_deref().unwrap_or_default());

        let providers = json!([{"name": self.manager_name, "cluster": access}]);
        let mut status = json!({"conditions": conditions, "properties": properties, "accessProviders": providers});
        if let Some(version) = reported.map(|status| &status.kubernetes_version).filter(|it| !it.is_empty()) {
            status["version"] = json!({"kubernetes": cut(version)});
        }
        status
    }

    /// The entries of a status that this publisher writes, in a fixed order.
    fn own_part<'a>(&self, status: &'a Value) -> Vec<Option<&'a Value>> {
        let entry = |list: &str, key: &str, name: &str| status[list].as_array()?.iter().find(|it| it[key] == name);
        let mut entries =
            vec![status.pointer("/version/kubernetes"), entry("accessProviders", "name", &self.manager_name)];
        entries.extend([HEALTHY, JOINED].map(|name| entry("conditions", "type", name)));
        entries.extend([ID, REGION, ZONES, PROVIDER].map(|name| entry("properties", "name", name)));
        entries
    }
}

/// The Cluster's ID, in a form that fits in a label.
fn member_id(cluster: &Cluster) -> String {
    match cluster.spec.id.as_str() {
        "" => cluster.metadata.uid().into(),
        id if is_label_value(id) => id.into(),
        id => digest(id.as_bytes()),
    }
}

fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_VALUE_BYTES)]
}

/// Whether `whole` has every field of `part`, with the same value.
fn includes(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Object(fields) => fields.iter().all(|(name, value)| includes(&whole[name], value)),
        _ => whole == part,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cluster_has_a_member_id_that_fits_in_a_label() {
        for id in ["", "4f1c", "arn:aws:eks:eu-west-1:1:cluster/a", &"a".repeat(100)] {
            let mut cluster = Cluster::new("member1", Default::default());
            cluster.metadata.uid = Some("uid".into());
            cluster.spec.id = id.into();
            let member_id = member_id(&cluster);
            assert!(!member_id.is_empty() && is_label_value(&member_id), "{id}: {member_id}");
        }
    }
}
