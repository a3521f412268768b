//! What a member would lose together with a namespace, a CRD or a StatefulSet. Only the member can tell.

use std::time::Duration;

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use keelson_api::{
    keys::{finalizer, label},
    work::Work,
};
use keelson_core::{
    object::{Gvk, ObjectExt, ObjectId, meta, meta::MetaExt},
    removal::{Contents, Reason, RemovalRecord, Stake},
    work::render,
};
use keelson_runtime::{
    Key,
    api::{self, Api, Detail, Part, Resource},
    cache::{IndexKey, Indexed, Selection},
    patch,
};
use keelson_state::index;
use serde_json::{Value, json};

use crate::executor::Executor;

/// How many objects of a kind are looked at in one request.
const PAGE_SIZE: usize = 50;
const DISCOVERY_MAX_AGE: Duration = Duration::from_secs(5);

fn unlistable(kind: &str) -> Contents {
    Contents::Staying(format!("any {kind} that can't be listed"))
}

/// What the first page of a list shows. A full page of objects that are being deleted says nothing about the rest.
fn contents_of_page(gvk: &Gvk, page: &[Value]) -> Option<Contents> {
    let name = |object: &Value| ObjectId { gvk: gvk.clone(), ..ObjectId::of(object) }.to_string();
    match page.iter().find(|object| !object.is_deleting()) {
        Some(object) => Some(Contents::Staying(name(object))),
        None => page.get(PAGE_SIZE - 1).map(|object| Contents::Undecided(name(object))),
    }
}

impl Executor {
    /// `None` if the copy holds nothing that would be missed.
    pub(crate) async fn contents(&self, copy: &Value, reason: Reason) -> Result<Option<Contents>, api::Error> {
        match Stake::of(copy) {
            Stake::Namespace => self.namespace_contents(copy.name(), reason).await,
            Stake::CustomResources => self.custom_resources(copy).await,
            Stake::Nothing | Stake::Volume | Stake::OwnedClaims => Ok(None),
        }
    }

    /// One of the objects that still have a Work.
    fn contents_with_work(&self, index_key: &IndexKey<Work>) -> Option<Contents> {
        let work = self.hub.works.keys(index_key).iter().filter_map(|key| self.hub.works.get(key)).find(|work| {
            // A Work that has lost its finalizer is as good as gone.
            !render::is_report_only(work) && work.metadata.has_finalizer(finalizer::WORK)
        })?;
        let name = render::object_of(&work)?.to_string();
        Some(if RemovalRecord::is_kept(&work.metadata) { Contents::Staying(name) } else { Contents::Undecided(name) })
    }

    async fn namespace_contents(&self, namespace: &str, reason: Reason) -> Result<Option<Contents>, api::Error> {
        let inside = index::works::with_object_in(&self.execution_namespace, namespace);
        if let Some(contents) = inside.iter().find_map(|index_key| self.contents_with_work(index_key)) {
            return Ok(Some(contents));
        }
        let labels = Some(format!("{}=true,{}!=true", label::PRESERVED, label::MANAGED));
        let everything = Selection { namespace: Some(namespace.into()), ..Default::default() };
        let preserved = Selection { labels, ..everything.clone() };
        let catalog = self.discovery.fresh(DISCOVERY_MAX_AGE).await?;
        for served in catalog.versions().flat_map(|version| &version.kinds) {
            let Resource { api_version, kind, .. } = &served.resource;
            let is_preferred = catalog.preferred(served.resource.group_version().0, kind) == Some(served);
            if !is_preferred || !served.namespaced || !served.watchable {
                continue;
            }
            // The member's own claims count too, such as those of a StatefulSet.
            let gvk = Gvk::new(api_version, kind);
            let is_volume = Stake::of_kind(&gvk) == Stake::Volume;
            let keeps_any = is_volume && !reason.is_deletion();
            let staying = if keeps_any { &everything } else { &preserved };
            let found = match Api::new(&self.member, served.resource.clone()).list_first(staying, PAGE_SIZE).await {
                Err(error) if error.is_forbidden() && keeps_any => return Ok(Some(unlistable(kind))),
                // No copy was ever placed of a kind that this account can't list.
                Err(error) if error.is_forbidden() || error.is_not_found() => continue,
                found => found?,
            };
            if let Some(contents) = contents_of_page(&gvk, &found) {
                return Ok(Some(contents));
            }
        }
        Ok(None)
    }

    async fn custom_resources(&self, definition: &Value) -> Result<Option<Contents>, api::Error> {
        let kind = definition.str_at(&["spec", "names", "kind"]);
        let group = definition.str_at(&["spec", "group"]);
        let in_version = |version: &Value| Gvk::new(&format!("{group}/{}", version.str_at(&["name"])), kind);
        let versions = definition.list_at(&["spec", "versions"]);
        let with_kind = |version| index::works::with_kind(&self.execution_namespace, &in_version(version));
        if let Some(contents) = versions.iter().find_map(|version| self.contents_with_work(&with_kind(version))) {
            return Ok(Some(contents));
        }
        let conditions = definition.list_at(&["status", "conditions"]);
        if !conditions.iter().any(|it| it.str_at(&["type"]) == "Established" && it.str_at(&["status"]) == "True") {
            return Ok(None);
        }
        let unknown = || Ok(Some(unlistable(kind)));
        let Some(gvk) = versions.iter().find(|version| version["served"] == true).map(in_version) else {
            return unknown();
        };
        let plural = definition.str_at(&["spec", "names", "plural"]);
        let api = Api::new(&self.member, Resource::new(gvk.api_version.clone(), kind.into(), plural.into()));
        let objects = match api.list_first(&Selection::default(), PAGE_SIZE).await {
            // A missing right, or a conversion webhook that has been removed.
            Err(api::Error::Refused(status)) if [403, 500].contains(&status.code) => return unknown(),
            Err(api::Error::Json(_)) => return unknown(),
            objects => objects?,
        };
        Ok(contents_of_page(&gvk, &objects))
    }

    /// Makes a StatefulSet's volume claims outlast it. Returns whether they will, and false after any write: the
    /// member's StatefulSet controller may be halfway through marking a claim, so the caller has to look again.
    ///
    /// The claims are edited here because that controller updates only those of running pods, and only in its own time.
    pub(crate) async fn detach_claims(&self, stateful_sets: &Api, copy: &Value) -> Result<bool, api::Error> {
        let mut is_detached = true;
        if Stake::of(copy) == Stake::OwnedClaims {
            let mut retain = json!({});
            retain.set_at(&Stake::CLAIM_RETENTION, "Retain");
            let retain = patch::guarded(retain, copy.str_at(&["metadata", "resourceVersion"]));
            stateful_sets.patch(&Key::new(copy.namespace(), copy.name()), Part::Main, &retain).await?;
            is_detached = false;
        }
        let claims = Api::of::<PersistentVolumeClaim>(&self.member);
        let in_namespace = Selection { namespace: Some(copy.namespace().into()), ..Default::default() };
        for claim in claims.list(&in_namespace, Detail::Metadata).await? {
            let metadata = meta::of(&claim.parse()?);
            let mut owners = metadata.owner_references.unwrap_or_default();
            if owners.extract_if(.., |owner| owner.uid == copy.uid()).count() > 0 {
                let detach = json!({"metadata": {"ownerReferences": owners}});
                let detach = patch::guarded(detach, metadata.resource_version.as_deref().unwrap_or_default());
                claims.patch(claim.key(), Part::Main, &detach).await?;
                is_detached = false;
            }
        }
        Ok(is_detached)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_page_of_terminating_objects_does_not_count_as_empty() {
        let gvk = Gvk::new("v1", "PersistentVolumeClaim");
        let staying = json!({"metadata": {"namespace": "shop", "name": "a"}});
        let mut going = staying.clone();
        going.set_at(&["metadata", "deletionTimestamp"], "2026-01-01T00:00:00Z");
        let name = || "PersistentVolumeClaim shop/a".to_owned();
        assert_eq!(contents_of_page(&gvk, &vec![going.clone(); PAGE_SIZE - 1]), None);
        assert_eq!(contents_of_page(&gvk, &vec![going.clone(); PAGE_SIZE]), Some(Contents::Undecided(name())));
        assert_eq!(contents_of_page(&gvk, &[going, staying]), Some(Contents::Staying(name())));
    }
}
