//! Installs a CRD behind an aggregated server that still answers for its kind.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use keelson_api::keys::annotation;
use keelson_core::object::{ObjectExt, meta::MetaExt, names::digest};
use keelson_runtime::{
    Key,
    api::{Part, Resource},
    client::DIRECT_VERSION,
    server::{Objects, Server},
};
use serde_json::{Value, json};

use super::{Error, cluster_scoped};

/// Stands in for the direct version until the CRD holds every object, since Keelson's clients prefer that one.
const TEMPORARY_VERSION: &str = "v0retiring";

pub(super) fn crds(hub: &Server) -> Objects<'_, Value> {
    cluster_scoped(hub, &Resource::of::<CustomResourceDefinition>())
}

/// The version that only the CRD answers.
pub(super) fn temporary_version(public: Resource) -> Resource {
    let (group, _) = public.group_version();
    Resource { api_version: format!("{group}/{TEMPORARY_VERSION}"), ..public }
}

pub(super) fn has_temporary_version(crd: &Value) -> bool {
    let mut versions = crd.at(&["spec", "versions"]).as_array().into_iter().flatten();
    versions.any(|version| version["name"] == TEMPORARY_VERSION)
}

/// Installs Keelson's CRD as a manager would, with the temporary version or without it.
pub(super) async fn install(hub: &Server, name: &str, with_temporary_version: bool) -> Result<(), Error> {
    let bundled = keelson_api::crds().into_iter().find(|crd| Key::of(crd).name() == name);
    let mut crd = bundled.ok_or_else(|| Error::CrdNotBundled { crd: name.into() })?;
    if with_temporary_version {
        for version in crd.spec.versions.iter_mut().filter(|version| version.name == DIRECT_VERSION) {
            version.name = TEMPORARY_VERSION.into();
        }
    }
    let spec = serde_json::to_vec(&crd.spec).map_err(Error::EncodeCrd)?;
    crd.metadata.set_annotation(annotation::CRD_DIGEST, Some(&digest(&spec)));

    match crds(hub).get(name).await? {
        None => {
            crds(hub).described_as(format!("create the CRD {name}")).create(&json!(crd)).await?;
        }
        Some(stored) if has_temporary_version(&stored) == with_temporary_version => {}
        Some(_) => {
            let verb = if with_temporary_version { "add" } else { "remove" };
            let action = format!("{verb} the version {TEMPORARY_VERSION} of {name}");
            crds(hub).described_as(action).patch(name, Part::Main, &json!(crd)).await?;
        }
    }
    Ok(())
}
