//! Many writes at once, with no answer parsed.

use futures::{StreamExt, TryStreamExt, stream};
use http::{Method, Request, header};

use crate::{harness::*, report::log_progress};

const CONCURRENCY: usize = 16;
const PROGRESS_EVERY: usize = 5000;

pub(crate) fn numbered(number: usize) -> String {
    format!("number-{number}")
}

/// The selector of every object of this one's kind.
pub(crate) fn kind_of(object: &Value) -> Value {
    json!({"apiVersion": object["apiVersion"], "kind": object["kind"]})
}

pub(crate) fn request(method: Method, path: &str, body: String) -> Request<Vec<u8>> {
    let format = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
    Request::builder().method(method).uri(path).header(header::CONTENT_TYPE, format).body(body.into()).unwrap()
}

/// Creates `count` objects, which differ only in the [`numbered`] name that `build` is given.
pub(crate) fn create_many(server: &Server, count: usize, build: impl FnOnce(&str) -> Value) {
    const NAME: &str = "<name>";
    let model = build(NAME);
    let text = model.to_string();
    send_many(server, count, &model, |number| text.replace(NAME, &numbered(number)));
}

/// Creates `count` objects of one kind and namespace, each built from its number.
pub(crate) fn create_each(server: &Server, count: usize, build: impl Fn(usize) -> Value) {
    send_many(server, count, &build(0), |number| build(number).to_string());
}

fn send_many(server: &Server, count: usize, model: &Value, text: impl Fn(usize) -> String) {
    let path = collection_of(model);
    log_progress(format_args!("creating {count} {}s in {}", model["kind"].text(), server.name()));
    send_all(server, (0..count).map(|number| request(Method::POST, &path, text(number))));
}

/// Merges the same patch into the status of each object.
pub(crate) fn patch_statuses(server: &Server, objects: impl Iterator<Item = Value>, status: &Value) {
    let patch = json!({"status": status}).to_string();
    send_all(server, objects.map(|it| request(Method::PATCH, &format!("{}/status", path_of(&it)), patch.clone())));
}

pub(crate) fn send_all(server: &Server, requests: impl Iterator<Item = Request<Vec<u8>>>) {
    let outcome = block_on(async {
        let client = server.cluster.client().unwrap();
        let send = |(number, request)| {
            if number > 0 && number % PROGRESS_EVERY == 0 {
                log_progress(format_args!("sent: {number}"));
            }
            client.request_text(request)
        };
        stream::iter(requests.enumerate()).map(send).buffer_unordered(CONCURRENCY).try_for_each(async |_| Ok(())).await
    });
    outcome.unwrap_or_else(|error| panic!("a request failed in {}: {error}", server.name()));
}

/// How many Works the hub has, in all namespaces.
pub(crate) fn count_works(hub: &Server) -> usize {
    count_like(hub, &object("work.karmada.io/v1alpha1", "Work", "", ""))
}

/// How many objects have this one's kind and namespace. The server sends only one of them.
pub(crate) fn count_like(server: &Server, like: &Value) -> usize {
    let page = server.call(Method::GET, &format!("{}?limit=1", collection_of(like)), None);
    page["items"].items().len() + page["metadata"]["remainingItemCount"].as_u64().unwrap_or_default() as usize
}
