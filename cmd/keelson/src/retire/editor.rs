//! The hub, as plain JSON. Each write is announced, and in a dry run only announced.

use anyhow::{Context, ensure};
use keelson_cli::output;
use keelson_core::{
    object::{ObjectExt, meta},
    policy::claim::Claim,
};
use keelson_runtime::{
    Key,
    api::{self, Api, Part, Resource},
    client::Connection,
    patch,
};
use kube::{api::ListParams, core::Request};
use serde_json::Value;

const PAGE_SIZE: u32 = 250;
const ATTEMPTS: usize = 5;

/// How much of each object a list holds.
#[derive(Clone, Copy)]
pub(super) enum Detail {
    Whole,
    Metadata,
}

pub(super) struct Editor {
    pub(super) connection: Connection,
    pub(super) is_dry: bool,
}

pub(super) fn key_of(object: &Value) -> Key {
    Key::new(object.namespace(), object.name())
}

/// A change to a template would reach the members.
pub(super) fn ensure_unpropagated(object: &Value) -> anyhow::Result<()> {
    ensure!(
        Claim::read(&meta::of(object)).is_none(),
        "a policy propagates the {} {}, so changing it would change the members; narrow that policy first",
        object.kind(),
        object.name()
    );
    Ok(())
}

impl Editor {
    pub(super) fn new(connection: Connection, is_dry: bool) -> Self {
        Self { connection, is_dry }
    }

    pub(super) fn api(&self, resource: &Resource) -> Api {
        Api::new(&self.connection, resource.clone())
    }

    pub(super) async fn get(&self, resource: &Resource, key: &Key) -> anyhow::Result<Option<Value>> {
        let read = async { Ok::<_, api::Error>(self.api(resource).get(key).await?.map(|it| it.parse()).transpose()?) };
        read.await.with_context(|| format!("cannot read the {} {key} at {}", resource.kind, self.connection.url()))
    }

    /// In every namespace. Only what `keeps` is held in memory.
    pub(super) async fn list(
        &self,
        resource: &Resource,
        params: ListParams,
        detail: Detail,
        keeps: impl Fn(&Value) -> bool,
    ) -> anyhow::Result<Vec<Value>> {
        let accept = match detail {
            Detail::Whole => "application/json",
            Detail::Metadata => "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json",
        };
        let root = if resource.group_version().0.is_empty() { "api" } else { "apis" };
        let collection = Request::new(format!("/{root}/{}/{}", resource.api_version, resource.plural));
        let (mut params, mut objects) = (params.limit(PAGE_SIZE), Vec::new());
        loop {
            let body = api::get(&self.connection, &collection.list(&params)?.uri().to_string(), accept).await;
            let page = body.and_then(|body| Ok(serde_json::from_slice::<Value>(&body)?));
            let page = page.with_context(|| format!("cannot list {} at {}", resource.plural, self.connection.url()))?;
            objects.extend(page["items"].as_array().into_iter().flatten().filter(|it| keeps(it)).cloned());
            match page.str_at(&["metadata", "continue"]) {
                "" => return Ok(objects),
                token => params.continue_token = Some(token.into()),
            }
        }
    }

    /// Whoever can write to the hub chose the names in the text.
    pub(super) fn announce(&self, deed: &str) -> anyhow::Result<()> {
        output::line(&format!("{}{}", if self.is_dry { "would " } else { "" }, deed.replace(char::is_control, " ")))
    }

    pub(super) async fn act<T>(
        &self,
        deed: &str,
        write: impl Future<Output = Result<T, api::Error>>,
    ) -> anyhow::Result<()> {
        if !self.is_dry {
            write.await.with_context(|| format!("cannot {deed}"))?;
        }
        self.announce(deed)
    }

    /// Writes what `change` makes of the object as it is now, unless that is no change or the object is gone.
    pub(super) async fn edit(
        &self,
        deed: &str,
        (resource, key, part): (&Resource, &Key, Part),
        change: impl Fn(&mut Value),
    ) -> anyhow::Result<()> {
        let mut attempts = 1;
        loop {
            let Some(old) = self.get(resource, key).await? else { return Ok(()) };
            let mut new = old.clone();
            change(&mut new);
            let Some(difference) = patch::between(&old, &new) else { return Ok(()) };
            let difference = patch::guarded(difference, old.str_at(&["metadata", "resourceVersion"]));
            match self.act(deed, self.api(resource).patch(key, part, &difference)).await {
                Err(error) if attempts < ATTEMPTS && error.downcast_ref().is_some_and(api::Error::is_conflict) => {
                    attempts += 1;
                }
                outcome => return outcome,
            }
        }
    }
}
