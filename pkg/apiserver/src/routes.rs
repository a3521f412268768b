//! Decides who answers a request, once its caller is known and allowed.

use std::sync::{Arc, OnceLock};

use http::{Method, Request, Response};
use hyper::body::Incoming;
use keelson_api::cluster::Cluster;
use keelson_core::access::{apis::AggregatedApi, path::RequestPath};
use keelson_runtime::{
    cache::Store,
    client::Connection,
    discovery::Discovery,
    metrics::{Counters, Metrics},
};
use keelson_serving::CertificateResolver;
use tokio_util::sync::CancellationToken;

use crate::{
    authentication::{Authenticator, Caller, Client},
    authorization::{Action, Authorizer},
    call::{self, Call},
    discovery,
    fleet::{self, Fanout},
    limits::Limiter,
    members::Members,
    relay,
    response::{Body, StatusError, boxed},
    stored,
    tunnel::{hub::Tunnels, replica},
};

/// Slots for requests to members: in all, and for one user.
const MEMBER_SLOTS: (usize, usize) = (4096, 512);
/// Agents and the garbage collector depend on the stored kinds and the tunnels, so those have slots of their own. Many
/// agents may share one identity.
const FLEET_SLOTS: (usize, usize) = (24_576, 8192);

pub(crate) struct Server {
    pub(crate) hub: Connection,
    pub(crate) hub_discovery: Discovery,
    pub(crate) members: Members,
    pub(crate) recent_registries: fleet::RecentRegistries,
    authenticator: OnceLock<Authenticator>,
    authorizer: Authorizer,
    certificate: Arc<CertificateResolver>,
    member_slots: Limiter,
    fleet_slots: Limiter,
    requests: Counters,
    stopping: CancellationToken,
}

/// What a path under one of the APIs asks for.
#[derive(Clone, Copy)]
enum Route<'a> {
    Discovery,
    Stored,
    Tunnel(&'a str),
    Member(&'a str),
    EveryMember,
    SearchCache,
    SearchProxy,
    ResourceMetrics,
    CustomMetrics,
}

impl<'a> Route<'a> {
    /// Also returns how many segments of the path the next server is not to see.
    fn of(segments: &[&'a str]) -> Option<(AggregatedApi, Self, usize)> {
        let ["apis", group, version, rest @ ..] = segments else { return None };
        let api = AggregatedApi::ALL.into_iter().find(|api| api.group_version() == (*group, *version))?;
        let (route, prefix) = match (api, rest) {
            (_, []) => (Self::Discovery, 0),
            (AggregatedApi::Tunnel, ["tunnels", cluster, "proxy"]) => (Self::Tunnel(cluster), 6),
            (AggregatedApi::Cluster, ["clusters", "*", "proxy", ..]) => (Self::EveryMember, 6),
            (AggregatedApi::Cluster, ["clusters", cluster, "proxy", ..]) => (Self::Member(cluster), 6),
            (AggregatedApi::Search, ["search", "cache", ..]) => (Self::SearchCache, 5),
            (AggregatedApi::Search, ["proxying", _, "proxy", ..]) => (Self::SearchProxy, 6),
            (AggregatedApi::Cluster | AggregatedApi::Search, _) => (Self::Stored, 3),
            (AggregatedApi::Metrics, _) => (Self::ResourceMetrics, 0),
            (AggregatedApi::CustomMetricsV1Beta1 | AggregatedApi::CustomMetricsV1Beta2, _) => (Self::CustomMetrics, 0),
            (AggregatedApi::Tunnel, _) => return None,
        };
        Some((api, route, prefix))
    }
}

impl Server {
    pub(crate) fn new(
        hub: Connection,
        system_namespace: String,
        clusters: Arc<OnceLock<Store<Cluster>>>,
        certificate: Arc<CertificateResolver>,
        metrics: &Metrics,
        stopping: CancellationToken,
    ) -> Self {
        let tunnels = Tunnels::new(&hub, system_namespace, certificate.clone(), metrics);
        Self {
            hub_discovery: Discovery::new(&hub),
            members: Members::new(&hub, clusters, tunnels, stopping.clone()),
            recent_registries: fleet::RecentRegistries::default(),
            authenticator: OnceLock::new(),
            authorizer: Authorizer::new(&hub),
            certificate,
            member_slots: Limiter::new(MEMBER_SLOTS.0, MEMBER_SLOTS.1),
            fleet_slots: Limiter::new(FLEET_SLOTS.0, FLEET_SLOTS.1),
            requests: metrics.counter("aggregated_api_requests", "Requests to the aggregated APIs that were answered"),
            stopping,
            hub,
        }
    }

    pub(crate) async fn sync_caches(&self) {
        let authenticator = Authenticator::sync(&self.hub).await;
        self.authenticator.get_or_init(|| authenticator);
        self.members.sync_grants(&self.hub).await;
    }

    pub(crate) async fn answer(self: Arc<Self>, client: Arc<Client>, request: Request<Incoming>) -> Response<Body> {
        let response = self.route(&client, request).await.unwrap_or_else(StatusError::into_response);
        self.requests.increment(&[("code", response.status().as_str())]);
        response
    }

    async fn route(
        self: &Arc<Self>,
        client: &Client,
        mut request: Request<Incoming>,
    ) -> Result<Response<Body>, StatusError> {
        let path = RequestPath::parse(request.uri().path()).map_err(StatusError::bad_request)?;
        let segments = path.segments();
        if let [replica::PATH_PREFIX, cluster, ..] = segments[..]
            && client.is_replica(&self.certificate)
        {
            // The other replica has authorized the request, and has limited its caller.
            let call = Call::read(request, path.after(2), self.fleet_slots.admit("another replica")?).await?;
            return self.members.relay_from_replica(cluster, call).await;
        }

        let authenticator =
            self.authenticator.get().ok_or_else(|| StatusError::unavailable("the manager is starting"))?;
        let caller = Arc::new(authenticator.authenticate(client, request.headers_mut())?);
        call::remove_with_prefix(request.headers_mut(), "impersonate-");
        let (api, route, prefix) = Route::of(&segments).ok_or_else(StatusError::unknown_path)?;
        // The hub authorizes a relayed request itself, and lets every user read discovery.
        if !matches!(route, Route::Discovery | Route::Stored) {
            let resource = path.resource().ok_or_else(StatusError::unknown_path)?;
            self.authorizer.authorize(&caller, Action::new(request.method(), &resource)).await?;
        }
        let slots = match route {
            Route::Discovery | Route::Stored | Route::Tunnel(_) => &self.fleet_slots,
            _ => &self.member_slots,
        };
        let call = Call::read(request, path.after(prefix), slots.admit(&caller.user)?).await?;
        let fanout = || Fanout::new(self.clone(), caller.clone());
        match route {
            Route::Discovery if call.method == Method::GET => discovery::resources(api, &fanout(), &call).await,
            Route::Discovery => Err(StatusError::not_allowed("discovery can only be read")),
            Route::Stored => stored::relay(self, api, &caller, call).await,
            Route::Tunnel(cluster) => {
                self.authorizer.authorize(&caller, Action::report_on(cluster)).await?;
                self.members.accept_tunnel(cluster, &caller, client.local_address(), call).await
            }
            Route::Member(cluster) => self.members.relay(cluster, &caller, call).await,
            Route::EveryMember => fleet::every_member(&fanout(), call).await,
            Route::SearchCache => fleet::search_cache(&fanout(), call).await,
            Route::SearchProxy => fleet::search_proxy(&fanout(), call).await,
            Route::ResourceMetrics => fleet::resource_metrics(&fanout(), call).await,
            Route::CustomMetrics => fleet::custom_metrics(&fanout(), api, call).await,
        }
    }

    /// Sends a call to the hub's own API, as the caller.
    pub(crate) async fn send_to_hub(&self, caller: &Caller, call: &Call) -> Result<Response<Body>, StatusError> {
        let mut request = call.to_request()?;
        caller.impersonate_in(request.headers_mut())?;
        let answer = self.hub.relay(&request).await.map_err(|error| StatusError::unanswered("the hub", &error))?;
        Ok(answer.map(boxed))
    }

    pub(crate) fn pass_on_from_hub(&self, call: Call, answer: Response<Body>) -> Response<Body> {
        relay::pass_on(call, answer, self.stopping.clone())
    }
}
