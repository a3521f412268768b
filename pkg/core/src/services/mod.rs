//! Services across clusters. Both kinds of sharing copy EndpointSlices, and nothing more.
//!
//! ```text
//!                  a request: a suspended Work                 ┌─▶ MultiClusterService: a Work in each consumer
//! the manager ──▶  for each provider, in whose  ──▶ the manager┤
//!                  status the slices are reported              └─▶ ServiceExport: slices on the hub, which follow imports
//! ```
//!
//! Only the manager creates a request, and it reads only those that it wants. So an agent needs no further right, and can
//! report on no other Service. Karmada's agent answers with a Work for each slice, which is read too.

mod import;
mod slice;

use keelson_api::{
    keys::{annotation, finalizer, label},
    networking::NamedCluster,
    work::Work,
};
use serde_json::{Value, json};

pub use self::{
    import::{DERIVED_PREFIX, derived_name, derived_service},
    slice::{EndpointReport, Slice},
};
use crate::{
    object::{Gvk, ObjectId, meta::MetaExt},
    work::render,
};

/// The label by which an EndpointSlice names its Service.
pub const SERVICE_NAME: &str = "kubernetes.io/service-name";
/// The label by which an EndpointSlice names its controller.
pub const SLICE_MANAGED_BY: &str = "endpointslice.kubernetes.io/managed-by";

/// The two ways in which a Service's endpoints are shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    MultiClusterService,
    ServiceExport,
}

/// What a Work has to do with a shared Service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It asks a provider for its endpoints.
    Request,
    /// It holds one of a provider's slices, as Karmada reports them.
    KarmadaReport,
    /// It takes one of a provider's slices to a consumer.
    Copy,
}

/// A Work's part in sharing one Service.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SharedWork {
    pub sharing: Sharing,
    pub role: Role,
    pub namespace: String,
    pub name: String,
}

impl Sharing {
    pub const BOTH: [Self; 2] = [Self::MultiClusterService, Self::ServiceExport];

    pub fn kind(self) -> &'static str {
        match self {
            Self::MultiClusterService => "MultiClusterService",
            Self::ServiceExport => "ServiceExport",
        }
    }

    /// The labels that hold the Service's namespace and name.
    pub fn labels(self) -> [&'static str; 2] {
        match self {
            Self::MultiClusterService => [label::MULTI_CLUSTER_SERVICE_NAMESPACE, label::MULTI_CLUSTER_SERVICE_NAME],
            Self::ServiceExport => [label::EXPORT_NAMESPACE, label::EXPORT_NAME],
        }
    }

    pub fn report_finalizer(self) -> &'static str {
        match self {
            Self::MultiClusterService => finalizer::DISPATCH_REPORT,
            Self::ServiceExport => finalizer::EXPORT_REPORT,
        }
    }

    /// The value of [`SLICE_MANAGED_BY`] on the slices that are made for it. No such slice is ever reported.
    pub fn slice_manager(self) -> &'static str {
        match self {
            Self::MultiClusterService => "endpointslice-dispatch-controller.karmada.io",
            Self::ServiceExport => "endpointslice-controller.karmada.io",
        }
    }

    /// The kind of the manifest in a request, which is never applied. Karmada's agent knows the first.
    fn request_kind(self) -> Gvk {
        match self {
            Self::MultiClusterService => Gvk::new("networking.karmada.io/v1alpha1", "MultiClusterService"),
            Self::ServiceExport => Gvk::new("keelson.dev/v1alpha1", "EndpointRequest"),
        }
    }

    pub fn request_manifest(self, namespace: &str, name: &str) -> Value {
        let Gvk { api_version, kind } = self.request_kind();
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name}})
    }
}

pub fn service_kind() -> Gvk {
    Gvk::new("v1", "Service")
}

pub fn slice_kind() -> Gvk {
    Gvk::new("discovery.k8s.io/v1", "EndpointSlice")
}

/// One of Karmada's reports may serve both kinds of sharing.
pub fn parts_of(work: &Work) -> Vec<SharedWork> {
    let meta = &work.metadata;
    let is_copy = meta.annotation(annotation::PROVIDER).is_some() && render::binding_id(meta).is_none();
    let object = if is_copy || render::is_report_only(work) { render::object_of(work) } else { None };
    let Some(ObjectId { gvk, namespace, name }) = object else { return Vec::new() };
    let part = |sharing: Sharing| {
        if gvk == sharing.request_kind() && !is_copy {
            return Some(SharedWork { sharing, role: Role::Request, namespace: namespace.clone(), name: name.clone() });
        }
        let [labelled_namespace, name] = sharing.labels().map(|key| meta.label(key));
        let role = if is_copy { Role::Copy } else { Role::KarmadaReport };
        let name = name.filter(|_| gvk == slice_kind() && labelled_namespace == Some(&namespace))?;
        Some(SharedWork { sharing, role, namespace: namespace.clone(), name: name.into() })
    };
    Sharing::BOTH.into_iter().filter_map(part).collect()
}

/// The clusters that a MultiClusterService lists.
pub fn names(clusters: &[NamedCluster]) -> impl Iterator<Item = String> {
    clusters.iter().map(|cluster| cluster.name.clone())
}
