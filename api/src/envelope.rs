//! `keelson.dev/v1alpha1`: objects that are meant for members, and must not act on the hub.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::meta::RawJson;

/// Holds one object of the envelope's own namespace.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "keelson.dev", version = "v1alpha1", kind = "Envelope", namespaced, derive = "PartialEq")]
#[kube(doc = "An object for members only. Policies select it as they would select the object that it holds.")]
#[non_exhaustive]
pub struct EnvelopeSpec {
    /// The object, as members are to get it.
    pub object: RawJson,
}

/// Holds one cluster-scoped object.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "keelson.dev", version = "v1alpha1", kind = "ClusterEnvelope", derive = "PartialEq")]
#[kube(doc = "A cluster-scoped object for members only. Policies select it as they would select that object.")]
#[non_exhaustive]
pub struct ClusterEnvelopeSpec {
    /// The object, as members are to get it.
    pub object: RawJson,
}
