//! Lists one kind in each member.

use keelson_runtime::discovery::Served;
use serde::Deserialize;
use serde_json::Value;

use super::{Answers, JSON, Member, MemberError, Members, encoded, path_of};

const PAGE_SIZE: usize = 500;
/// A member that hands out continue tokens without end is stopped here.
const MAX_PAGES: usize = 1000;
const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io,application/json";

#[derive(Clone, Copy, Default)]
pub struct Query<'a> {
    /// In any form that kubectl takes.
    pub kind: &'a str,
    /// Empty for every namespace.
    pub namespace: &'a str,
    /// Empty for every object.
    pub name: &'a str,
    pub label_selector: &'a str,
    pub field_selector: &'a str,
    /// Asks for the rows that the member's API server would have kubectl print.
    pub as_table: bool,
}

/// One member's objects, or its rows.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Listing {
    pub column_definitions: Option<Vec<Column>>,
    pub rows: Option<Vec<Row>>,
    pub items: Option<Vec<Value>>,
    metadata: Value,
}

#[derive(Clone, Deserialize)]
pub struct Column {
    pub name: String,
    /// Above 0 for one that only wide output has.
    #[serde(default)]
    pub priority: i32,
}

#[derive(Deserialize)]
pub struct Row {
    pub cells: Vec<Value>,
    #[serde(default)]
    pub object: Value,
}

impl Members {
    pub async fn list(&self, members: &[Member], query: Query<'_>) -> Answers<Listing> {
        Self::ask_each(members, async |cluster| self.list_in(cluster, query).await).await
    }

    pub(super) async fn list_in(&self, cluster: &str, query: Query<'_>) -> Result<Listing, MemberError> {
        if let Some(served) = self.resolve_on_hub(query.kind) {
            let listing = self.list_served(cluster, &served, query).await?;
            // A missing object and a missing version look alike, and every member has Kubernetes' oldest groups.
            let is_everywhere = !served.resource.api_version.contains('.');
            if listing.is_some() || is_everywhere && !query.name.is_empty() {
                return Ok(listing.unwrap_or_default());
            }
        }
        let served = self.resolve_in(cluster, query.kind).await?;
        Ok(self.list_served(cluster, &served, query).await?.unwrap_or_default())
    }

    async fn list_served(
        &self,
        cluster: &str,
        served: &Served,
        query: Query<'_>,
    ) -> Result<Option<Listing>, MemberError> {
        let path = path_of(served, query.namespace, query.name);
        if !query.name.is_empty() && !query.as_table {
            let object = self.read(cluster, &path, JSON).await?;
            return Ok(object.map(|object| Listing { items: Some(vec![object]), ..Listing::default() }));
        }
        let selectors =
            format!("labelSelector={}&fieldSelector={}", encoded(query.label_selector), encoded(query.field_selector));
        let mut all = Listing::default();
        let mut token = String::new();
        for _ in 0..MAX_PAGES {
            let path = format!("{path}?{selectors}&limit={PAGE_SIZE}&continue={}", encoded(&token));
            let accept = if query.as_table { TABLE } else { JSON };
            let Some(page): Option<Listing> = self.read(cluster, &path, accept).await? else { return Ok(None) };
            all.column_definitions = all.column_definitions.or(page.column_definitions);
            all.rows.get_or_insert_default().extend(page.rows.into_iter().flatten());
            for mut item in page.items.into_iter().flatten().filter(Value::is_object) {
                // The items of a built-in kind's list don't say what they are.
                item["apiVersion"] = served.resource.api_version.as_str().into();
                item["kind"] = served.resource.kind.as_str().into();
                all.items.get_or_insert_default().push(item);
            }
            token = page.metadata["continue"].as_str().unwrap_or_default().into();
            if token.is_empty() {
                return Ok(Some(all));
            }
        }
        Err(MemberError::TooMany(MAX_PAGES * PAGE_SIZE))
    }
}
