//! Joins the members' lists, in order of the members' names. `limit` is spent member by member.

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{Response, StatusCode};
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::body::Frame;
use keelson_core::object::ObjectExt;
use keelson_runtime::cache::Items;
use serde_json::{Value, json};
use tower::BoxError;

use super::{
    Answer,
    fanout::{Fanout, MAX_OBJECT_BYTES, MEMBERS_AT_ONCE, PARSED_FACTOR, Read, parse_object, unreadable},
    gaps::Gaps,
    origin,
    scope::{self, Scope, Target},
    spool::{Blocks, Spool},
    version::{ContinueToken, Versions},
};
use crate::{
    call::Call,
    limits::Permit,
    response::{self, Body, StatusError, boxed},
};

const MAX_MEMBER_BYTES: usize = 256 << 20;
const MAX_COLUMNS: usize = 200;
/// A page may be full before these members' turn comes, so fewer are asked ahead.
const MEMBERS_AHEAD_WHEN_PAGED: usize = 8;

/// One member's part of the answer.
struct Page {
    /// The list without its items.
    envelope: Value,
    /// A Table's columns, which have the member's name at the end.
    columns: Vec<Value>,
    count: usize,
    items: Blocks,
    permit: Permit,
}

struct Listing<'a> {
    fanout: &'a Fanout,
    scope: &'a Scope,
    read: Read,
    /// The versions that the caller asked for.
    asked: Versions,
    resume: Option<ContinueToken>,
    permit: &'a Permit,
}

pub(super) async fn list(fanout: &Fanout, scope: &Scope, call: Call) -> Answer {
    let read = Read::of(&call);
    let limit = read.query.get("limit").map(|text| text.parse::<usize>()).transpose();
    let limit = limit.map_err(|_| StatusError::bad_request("limit must be a whole number"))?.filter(|limit| *limit > 0);
    let resume = read.query.get("continue").as_deref().map(ContinueToken::decode).transpose()?;
    let mut targets = scope.targets(fanout, &scope::namespace_of(&call))?;
    targets.retain(|target| resume.as_ref().is_none_or(|token| target.name() >= token.cluster.as_str()));
    let mut versions = resume.as_ref().map(|token| Versions::decode(&token.rv)).unwrap_or_default();
    let listing = Listing { fanout, scope, asked: Versions::of_read(&read), read, resume, permit: &call.permit };

    let mut gaps = Gaps::default();
    let mut pages = Vec::new();
    let mut has_answer = listing.resume.is_some();
    let mut held = call.permit.sibling();
    let mut next = None;
    let mut left = limit;
    let reads: Vec<_> = targets.iter().map(|target| listing.page(target, limit)).collect();
    let mut reads =
        stream::iter(reads).buffered(if limit.is_some() { MEMBERS_AHEAD_WHEN_PAGED } else { MEMBERS_AT_ONCE });
    for (index, target) in targets.iter().enumerate() {
        if left == Some(0) {
            next = Some((index, String::new()));
            break;
        }
        let Some(mut page) = reads.next().await else { break };
        if page.as_ref().is_ok_and(|page| left.is_some_and(|left| page.count > left)) {
            page = listing.page(target, left).await;
        }
        let mut page = match page {
            Ok(page) => page,
            // A member that lacks a kind has no objects of it.
            Err(error) if error.code == StatusCode::NOT_FOUND && matches!(scope, Scope::Search { .. }) => continue,
            // Many members have none, and tools that list every kind of the hub must not fail for that.
            Err(error) if error.code == StatusCode::NOT_FOUND && matches!(scope, Scope::Metrics(_)) => {
                gaps.add(target.name(), StatusError::new(error.code, "it has no metrics-server"));
                has_answer = true;
                continue;
            }
            Err(error) if matches!(error.code.as_u16(), 400 | 410) && listing.member_token(target).is_some() => {
                return Err(error);
            }
            // The first page's version covers this member, so a watch from there would never bring its objects.
            Err(error) if listing.resume.is_some() && versions.0.contains_key(target.name()) => {
                let message =
                    format!("cluster {} failed between two pages; list again: {}", target.name(), error.message);
                return Err(StatusError::new(StatusCode::GONE, message));
            }
            Err(error) => {
                gaps.add(target.name(), error);
                continue;
            }
        };
        held.absorb(std::mem::replace(&mut page.permit, held.sibling()))?;
        remember_version(&mut versions, target, &page);
        left = left.map(|left| left.saturating_sub(page.count));
        let member_token = page.envelope.str_at(&["metadata", "continue"]).to_owned();
        pages.push(page);
        if !member_token.is_empty() {
            next = Some((index, member_token));
            break;
        }
    }
    drop(reads);
    if pages.is_empty() && !gaps.is_empty() && !has_answer {
        return Ok(gaps.into_failure());
    }

    // A client watches from the version of the first page, so that one must name the members that are yet to come.
    if let Some((index, _)) = next.as_ref().filter(|_| listing.resume.is_none()) {
        let later: Vec<_> =
            targets[*index..].iter().filter(|it| !versions.0.contains_key(it.name())).cloned().collect();
        for (target, page) in later.iter().zip(Fanout::each(&later, |target| listing.page(target, Some(1))).await) {
            page.iter().for_each(|page| remember_version(&mut versions, target, page));
        }
    }
    let mut metadata = json!({});
    if !versions.0.is_empty() {
        metadata["resourceVersion"] = versions.encode().into();
    }
    if let Some((index, member_token)) = next {
        let token = ContinueToken { rv: versions.encode(), cluster: targets[index].name().into(), member_token };
        metadata["continue"] = token.encode().into();
    }
    held.absorb(call.permit)?;
    Ok(gaps.warn_in(join(scope, metadata, pages, held)))
}

/// The earliest version stays, so that a watch from it misses nothing.
fn remember_version(versions: &mut Versions, target: &Target, page: &Page) {
    let version = page.envelope.str_at(&["metadata", "resourceVersion"]);
    if !version.is_empty() {
        versions.0.entry(target.name().into()).or_insert_with(|| version.into());
    }
}

impl Listing<'_> {
    fn member_token(&self, target: &Target) -> Option<&str> {
        let token =
            self.resume.as_ref().filter(|token| token.cluster == target.name() && !token.member_token.is_empty());
        token.map(|token| token.member_token.as_str())
    }

    async fn page(&self, target: &Target, limit: Option<usize>) -> Result<Page, StatusError> {
        let read = self.asked.narrow(&self.read, target.name());
        let read =
            read.with("continue", self.member_token(target)).with("limit", limit.map(|it| it.to_string()).as_deref());
        // Boxed, so that the members that are still waiting for their turn take little memory.
        Box::pin(self.fanout.in_time(self.read_page(target, &read))).await
    }

    async fn read_page(&self, target: &Target, read: &Read) -> Result<Page, StatusError> {
        let mut body = Limited::new(self.fanout.open(target, read).await?, MAX_MEMBER_BYTES);
        let mut framer = Items::with_limit(MAX_OBJECT_BYTES);
        let mut spool = Spool::new(self.permit.sibling());
        let mut pending = self.permit.sibling();
        let mut columns = Vec::new();
        let mut count = 0;
        while let Some(frame) = body.frame().await {
            let mut items = Vec::new();
            let chunk = frame.map_err(unreadable)?.into_data().unwrap_or_default();
            let framed = framer.feed(&chunk, |item| {
                items.push(parse_object(item));
                Ok(())
            });
            framed.map_err(unreadable)?;
            pending.resize(framer.pending_bytes() + framer.envelope().len())?;
            for item in items {
                let mut item = item?;
                let is_object = item.get("metadata").is_some();
                let is_row = !is_object && item.get("cells").is_some();
                if !is_object && !is_row {
                    columns.extend(Some(json!({
                        "name": item["name"], "type": item["type"], "format": item["format"], "priority": item["priority"],
                        "description": item["description"],
                    })).filter(|column| columns.len() < MAX_COLUMNS && column.to_string().len() < 4096));
                } else if origin::mark_item(&mut item, is_row, self.scope, target) {
                    spool.push(&item)?;
                    count += 1;
                }
            }
            // Parsing a long list must not keep a thread from the controllers.
            tokio::task::yield_now().await;
        }
        columns.push(origin::cluster_column());
        let (items, mut permit) = spool.finish()?;
        permit.buffer(framer.envelope().len() * PARSED_FACTOR)?;
        Ok(Page { envelope: parse_object(framer.envelope())?, columns, count, items, permit })
    }
}

/// The response, whose items are decompressed as the client reads them.
fn join(scope: &Scope, metadata: Value, pages: Vec<Page>, permit: Permit) -> Response<Body> {
    let mut head = match (pages.first(), scope.kind()) {
        (Some(first), _) => json!({"apiVersion": first.envelope["apiVersion"], "kind": first.envelope["kind"]}),
        (None, Some(kind)) => json!({"apiVersion": kind.api_version, "kind": format!("{}List", kind.kind)}),
        (None, None) => json!({"apiVersion": "v1", "kind": "List"}),
    };
    head["metadata"] = metadata;
    let columns = pages.first().filter(|_| origin::is_table(&head)).map(|first| first.columns.clone());
    let mut field = "items";
    if let Some(columns) = &columns {
        head["columnDefinitions"] = json!(columns);
        field = "rows";
    }
    let mut opening = head.to_string();
    opening.pop();
    let opening = format!("{opening},\"{field}\":[");

    let blocks = pages.into_iter().flat_map(move |page| {
        let order = columns.as_deref().and_then(|wanted| column_order(wanted, &page.columns));
        page.items.map(move |block| order.as_ref().and_then(|order| reorder_cells(&block, order)).unwrap_or(block))
    });
    let separated = blocks.flat_map(|block| [Bytes::from(","), block.into()]).skip(1);
    let parts = [opening.into()].into_iter().chain(separated).chain([Bytes::from("]}\n")]);
    response::json_stream(boxed(StreamBody::new(stream::iter(parts).map(move |part| {
        let _held = &permit;
        Ok::<_, BoxError>(Frame::data(part))
    }))))
}

/// Where each wanted column is among a member's own, which differ between versions of Kubernetes and of a CRD. `None` if
/// they are the same.
fn column_order(wanted: &[Value], own: &[Value]) -> Option<Vec<Option<usize>>> {
    let names = |columns: &[Value]| columns.iter().map(|column| column["name"].clone()).collect::<Vec<_>>();
    let own = names(own);
    let wanted = names(wanted);
    (own != wanted).then(|| wanted.iter().map(|name| own.iter().rposition(|other| other == name)).collect())
}

fn reorder_cells(rows: &[u8], order: &[Option<usize>]) -> Option<Vec<u8>> {
    let mut rows: Vec<Value> = serde_json::from_slice(&[b"[", rows, b"]"].concat()).ok()?;
    for row in &mut rows {
        row["cells"] =
            order.iter().map(|index| index.map_or(Value::Null, |index| row["cells"][index].clone())).collect();
    }
    Some(rows.iter().map(Value::to_string).collect::<Vec<_>>().join(",").into_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_with_other_columns_has_its_cells_put_under_the_right_ones() {
        let columns = |names: &[&str]| names.iter().map(|name| json!({"name": name})).collect::<Vec<_>>();
        let wanted = columns(&["Name", "Status", "Age", "Cluster"]);
        assert_eq!(column_order(&wanted, &wanted), None);
        let order = column_order(&wanted, &columns(&["Name", "Age", "Old", "Cluster"])).unwrap();
        let rows = reorder_cells(br#"{"cells":["a","1d","x","m"]},{"cells":["b","2d","y","m"]}"#, &order).unwrap();
        assert_eq!(rows, br#"{"cells":["a",null,"1d","m"]},{"cells":["b",null,"2d","m"]}"#);
    }
}
