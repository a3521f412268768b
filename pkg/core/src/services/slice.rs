//! The part of an EndpointSlice that crosses clusters, and a provider's report of them.

use k8s_openapi::api::discovery::v1::{Endpoint, EndpointPort};
use keelson_api::{
    meta::RawJson,
    work::{ManifestStatus, ResourceIdentifier, Work, WorkStatus},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{SERVICE_NAME, SLICE_MANAGED_BY, Sharing, slice_kind};
use crate::{
    object::{ObjectExt, syntax},
    work::render,
};

/// A report is stored in one object, and each of its slices becomes a Work for every consumer.
const MAX_REPORT_BYTES: usize = 1 << 20;
const MAX_SLICES: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Slice {
    pub name: String,
    address_type: String,
    endpoints: Vec<Endpoint>,
    ports: Vec<EndpointPort>,
}

impl Slice {
    /// Leaves out the names of pods and nodes, which in another cluster would name something else.
    pub fn of(object: &Value) -> Self {
        let mut endpoints = Vec::<Endpoint>::deserialize(&object["endpoints"]).unwrap_or_default();
        endpoints.iter_mut().for_each(remove_local_names);
        Self {
            name: object.name().into(),
            address_type: object.str_at(&["addressType"]).into(),
            endpoints,
            ports: Vec::deserialize(&object["ports"]).unwrap_or_default(),
        }
    }

    /// Whether `object` has this slice's content, under whatever name.
    pub fn is_content_of(&self, object: &Value) -> bool {
        let other = Self::of(object);
        self.address_type == other.address_type && self.endpoints == other.endpoints && self.ports == other.ports
    }

    /// An EndpointSlice with this content, for a Service.
    pub fn to_object(&self, sharing: Sharing, namespace: &str, name: &str, service: &str) -> Value {
        let labels = json!({SERVICE_NAME: service, SLICE_MANAGED_BY: sharing.slice_manager()});
        let kind = slice_kind();
        let mut object = json!({
            "apiVersion": kind.api_version,
            "kind": kind.kind,
            "metadata": {"namespace": namespace, "name": name, "labels": labels},
            "addressType": self.address_type,
        });
        object.set_or_omit_at(&["endpoints"], json!(self.endpoints));
        object.set_or_omit_at(&["ports"], json!(self.ports));
        object
    }
}

fn remove_local_names(endpoint: &mut Endpoint) {
    endpoint.target_ref = None;
    endpoint.node_name = None;
    endpoint.deprecated_topology = None;
    endpoint.conditions.take_if(|conditions| *conditions == Default::default());
    endpoint.hints.iter_mut().for_each(|hints| hints.for_nodes = None);
    endpoint.hints.take_if(|hints| hints.for_zones.is_none());
}

/// One provider's slices of one Service.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EndpointReport {
    pub slices: Vec<Slice>,
    /// How many endpoints were left out for the report's size.
    pub omitted_endpoints: usize,
}

impl EndpointReport {
    pub fn new(mut slices: Vec<Slice>) -> Self {
        slices.sort_by(|a, b| a.name.cmp(&b.name));
        slices.dedup_by(|a, b| a.name == b.name);
        let mut report = Self::default();
        let mut bytes = 0;
        for mut slice in slices.into_iter().filter(|slice| syntax::is_dns_subdomain(&slice.name)) {
            slice.endpoints.iter_mut().for_each(remove_local_names);
            bytes += serde_json::to_vec(&slice).map_or(0, |text| text.len());
            if bytes <= MAX_REPORT_BYTES && report.slices.len() < MAX_SLICES {
                report.slices.push(slice);
            } else {
                report.omitted_endpoints += slice.endpoints.len();
            }
        }
        report
    }

    /// The report in a request's status, held to the limits again because an agent wrote it. Karmada's agent adds a
    /// condition to every Work, so a status that has one is no longer kept current by Keelson's.
    pub fn read(request: &Work) -> Option<Self> {
        let status = request.status.as_ref().filter(|status| status.conditions.is_empty())?;
        let stored: Self = status.manifest_statuses.first()?.status.as_ref()?.parse().ok()?;
        let checked = Self::new(stored.slices);
        Some(Self { omitted_endpoints: checked.omitted_endpoints.saturating_add(stored.omitted_endpoints), ..checked })
    }

    pub fn to_status(&self, request: &Work) -> Option<WorkStatus> {
        let id = render::object_of(request)?;
        let identifier = ResourceIdentifier {
            group: id.gvk.group().into(),
            version: id.gvk.version().into(),
            kind: id.gvk.kind,
            namespace: id.namespace,
            name: id.name,
            ..Default::default()
        };
        let report = ManifestStatus { identifier, status: Some(RawJson::from(&json!(self))), health: None };
        Some(WorkStatus { manifest_statuses: vec![report], ..Default::default() })
    }

    /// The first of a Service's `ports` that none of these endpoints serves. A proxy matches them by name and protocol.
    pub fn unserved_port(&self, ports: &[Value]) -> Option<String> {
        let slices: Vec<_> = self.slices.iter().filter(|slice| !slice.endpoints.is_empty()).collect();
        let unserved = ports.iter().find(|port| {
            let matches = |theirs: &EndpointPort| {
                theirs.name.as_deref().unwrap_or_default() == port.str_at(&["name"])
                    && theirs.protocol.as_deref().unwrap_or("TCP") == protocol_of(port)
            };
            !slices.is_empty() && !slices.iter().any(|slice| slice.ports.iter().any(matches))
        })?;
        Some(format!("{:?} ({})", unserved.str_at(&["name"]), protocol_of(unserved)))
    }
}

fn protocol_of(port: &Value) -> &str {
    port["protocol"].as_str().unwrap_or("TCP")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slice(name: &str, endpoints: usize) -> Value {
        let endpoint =
            json!({"addresses": ["198.18.0.1"], "conditions": {"ready": true}, "nodeName": "n1", "targetRef": {}});
        json!({"metadata": {"name": name}, "addressType": "IPv4", "endpoints": vec![endpoint; endpoints], "ports": [{"name": "http"}]})
    }

    #[test]
    fn a_copy_has_the_content_and_names_no_node() {
        for original in [slice("web-a", 2), slice("web-a", 0), json!({"addressType": "IPv4", "endpoints": null})] {
            let copy = Slice::of(&original).to_object(Sharing::ServiceExport, "shop", "other", "web");
            assert!(Slice::of(&original).is_content_of(&copy) && !copy.to_string().contains("n1"), "{copy}");
        }
        assert!(!Slice::of(&slice("a", 1)).is_content_of(&slice("a", 2)));
    }

    #[test]
    fn a_report_is_bounded_and_counts_what_it_leaves_out() {
        for (slices, each, kept) in [(100, 100, 100), (201, 1, MAX_SLICES), (20, 1000, 18)] {
            let report = EndpointReport::new((0..slices).map(|n| Slice::of(&slice(&format!("s{n}"), each))).collect());
            assert_eq!((report.slices.len(), report.omitted_endpoints), (kept, (slices - kept) * each));
        }
        assert_eq!(EndpointReport::new(vec![Slice::of(&slice("../a", 1))]).slices, []);
    }

    #[test]
    fn a_port_that_the_endpoints_lack_is_named() {
        let unserved = |count, port| EndpointReport::new(vec![Slice::of(&slice("a", count))]).unserved_port(&[port]);
        assert_eq!(unserved(1, json!({"name": "http", "protocol": "TCP"})), None);
        assert_eq!(unserved(1, json!({"name": "http", "protocol": "UDP"})).unwrap(), r#""http" (UDP)"#);
        assert_eq!(unserved(0, json!({"name": "grpc"})), None);
    }
}
