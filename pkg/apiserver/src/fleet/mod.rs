//! Requests that concern many members: `clusters/*/proxy`, search and metrics.
//!
//! Each one is put to the members as its caller, and their answers are joined. So a caller sees only what each member
//! lets them read, and nothing is stored or watched for a request that nobody makes.

mod custom_metrics;
mod fanout;
mod gaps;
mod list;
mod object;
mod origin;
mod scope;
mod spool;
mod version;
mod watch;

use http::{Method, Response, header};
use keelson_core::object::Gvk;

use self::scope::Scope;
pub(crate) use self::{
    custom_metrics::{custom_metric_names, custom_metrics},
    fanout::Fanout,
    scope::RecentRegistries,
};
use crate::{
    call::Call,
    response::{Body, JSON, StatusError},
};

type Answer = Result<Response<Body>, StatusError>;

/// `clusters/*/proxy`.
pub(crate) async fn every_member(fanout: &Fanout, call: Call) -> Answer {
    let Some(resource) = call.path.resource() else { return fanout.relay_to_hub(call).await };
    if !resource.name.is_empty() && !call.is_watch() {
        return object::relay(fanout, &Scope::Everywhere, call).await;
    }
    if call.method != Method::GET || call.is_watch() {
        return Err(StatusError::not_allowed("name one cluster, in place of *, to create, to watch or to delete many"));
    }
    list::list(fanout, &Scope::Everywhere, call).await
}

/// `search/cache`, which answers with a list even for a name.
pub(crate) async fn search_cache(fanout: &Fanout, mut call: Call) -> Answer {
    require_get(&call)?;
    let resource = call.path.resource().filter(|resource| resource.subresource.is_empty());
    let resource =
        resource.ok_or_else(|| StatusError::bad_request("expected a path such as api/v1/pods, with no subresource"))?;
    let scope = Scope::of_search(fanout, &resource).await?.ok_or_else(StatusError::unknown_path)?;
    let is_named = !resource.name.is_empty();
    call.headers.insert(header::ACCEPT, JSON);
    if call.is_watch() {
        watch::watch(fanout, scope, call).await
    } else if is_named {
        object::list_copies(fanout, &scope, call).await
    } else {
        list::list(fanout, &scope, call).await
    }
}

/// `proxying/karmada/proxy`, which acts as one API server for the registered kinds of the whole fleet.
pub(crate) async fn search_proxy(fanout: &Fanout, call: Call) -> Answer {
    let Some(resource) = call.path.resource() else { return fanout.relay_to_hub(call).await };
    let scope = Scope::of_search(fanout, &resource).await?.filter(Scope::is_registered);
    let Some(scope) = scope else { return fanout.relay_to_hub(call).await };
    let is_read = call.method == Method::GET && resource.subresource.is_empty();
    match (is_read, resource.name.is_empty()) {
        (true, _) if call.is_watch() => watch::watch(fanout, scope, call).await,
        (true, true) => list::list(fanout, &scope, call).await,
        (true, false) => object::get(fanout, &scope, call).await,
        (false, false) => object::relay(fanout, &scope, call).await,
        (false, true) => Err(StatusError::not_allowed("use one cluster's proxy to create, or to delete many")),
    }
}

/// `metrics.k8s.io`.
pub(crate) async fn resource_metrics(fanout: &Fanout, call: Call) -> Answer {
    require_get(&call)?;
    let resource = call.path.resource().ok_or_else(StatusError::unknown_path)?;
    let kind = match (resource.resource, resource.subresource) {
        ("pods", "") => "PodMetrics",
        ("nodes", "") => "NodeMetrics",
        _ => return Err(StatusError::unknown_path()),
    };
    let scope = Scope::Metrics(Gvk::new(&resource.api_version, kind));
    if call.is_watch() {
        Err(StatusError::not_allowed("metrics can't be watched"))
    } else if resource.name.is_empty() {
        list::list(fanout, &scope, call).await
    } else {
        object::get(fanout, &scope, call).await
    }
}

fn require_get(call: &Call) -> Result<(), StatusError> {
    if call.method == Method::GET { Ok(()) } else { Err(StatusError::not_allowed("this API can only be read")) }
}
