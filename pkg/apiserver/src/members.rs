//! Sends a caller's request to one member, by whichever way leads there.

use std::{
    net::SocketAddr,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use dashmap::DashMap;
use http::{Request, Response, StatusCode};
use keelson_api::{
    cluster::{Cluster, SyncMode, TUNNEL_CONNECTED},
    keys::annotation,
};
use keelson_core::{
    access::impersonation::tunnel_reason,
    cluster::registration,
    object::{meta::MetaExt, selector::name_of},
};
use keelson_runtime::{
    Key, Subscription,
    cache::{Indexed, Store},
    client::Connection,
    controller::{Replay, Watchable},
};
use keelson_state::ProxyGrants;
use tokio_util::sync::CancellationToken;

use crate::{
    authentication::{self, Caller},
    call::Call,
    push::PushClient,
    relay,
    response::{Body, StatusError},
    tunnel::hub::Tunnels,
};

pub(crate) struct Members {
    hub: Connection,
    clusters: Arc<OnceLock<Store<Cluster>>>,
    grants: OnceLock<ProxyGrants>,
    tunnels: Arc<Tunnels>,
    /// By the Cluster's UID. Only those that have been asked for are here.
    links: Arc<DashMap<String, Arc<Link>>>,
    removals: OnceLock<Subscription>,
    stopping: CancellationToken,
}

/// What is kept for one member while its Cluster lasts.
struct Link {
    push: PushClient,
    /// Ends the member's streams and its tunnel.
    removed: CancellationToken,
}

impl Members {
    pub(crate) fn new(
        hub: &Connection,
        clusters: Arc<OnceLock<Store<Cluster>>>,
        tunnels: Tunnels,
        stopping: CancellationToken,
    ) -> Self {
        Self {
            hub: hub.clone(),
            clusters,
            grants: OnceLock::new(),
            tunnels: Arc::new(tunnels),
            links: Arc::default(),
            removals: OnceLock::new(),
            stopping,
        }
    }

    pub(crate) async fn sync_grants(&self, hub: &Connection) {
        let grants = ProxyGrants::sync(hub).await;
        self.grants.get_or_init(|| grants);
    }

    fn store(&self) -> Result<&Store<Cluster>, StatusError> {
        self.clusters.get().ok_or_else(starting)
    }

    /// In order of their names, without those that are being deleted.
    pub(crate) fn clusters(&self) -> Result<Vec<Arc<Cluster>>, StatusError> {
        let mut clusters = self.store()?.all();
        clusters.retain(|cluster| !cluster.metadata.is_deleting());
        clusters.sort_by(|a, b| name_of(a).cmp(name_of(b)));
        Ok(clusters)
    }

    fn find(&self, name: &str) -> Result<(Arc<Cluster>, Arc<Link>), StatusError> {
        let store = self.store()?;
        self.removals.get_or_init(|| {
            let links = self.links.clone();
            store.subscribe(Replay::ChangesOnly, move |change| {
                let Some(old) = change.old else { return };
                if !change.new.is_some_and(|new| is_still_there(old, new))
                    && let Some((_, link)) = links.remove(old.metadata.uid())
                {
                    link.removed.cancel();
                }
            })
        });
        let key = Key::new("", name);
        let cluster = store.get(&key).ok_or_else(|| StatusError::not_found("clusters.cluster.karmada.io", name))?;
        let new_link = || Arc::new(Link { push: PushClient::new(&self.hub), removed: self.stopping.child_token() });
        let link = self.links.entry(cluster.metadata.uid().into()).or_insert_with(new_link).clone();
        // This comes after the link is made, so that a removal is either seen here or ends the link.
        if !store.get(&key).is_some_and(|now| is_still_there(&cluster, &now)) {
            self.links.remove(cluster.metadata.uid());
            return Err(StatusError::unavailable(format!("the Cluster {name} is being deleted")));
        }
        Ok((cluster, link))
    }

    /// `clusters/<name>/proxy`.
    pub(crate) async fn relay(&self, name: &str, caller: &Caller, call: Call) -> Result<Response<Body>, StatusError> {
        let answer = self.send(name, caller, call.to_request()?).await?;
        Ok(relay::pass_on(call, answer, self.find(name)?.1.removed.clone()))
    }

    /// Returns when the answer's headers have arrived. `request` must name no user.
    pub(crate) async fn send(
        &self,
        name: &str,
        caller: &Caller,
        mut request: Request<Bytes>,
    ) -> Result<Response<Body>, StatusError> {
        let (cluster, link) = self.find(name)?;
        let Caller { user, groups, .. } = caller;
        let impersonable = self.grants.get().ok_or_else(starting)?.impersonable_in(name);
        let groups = impersonable.groups_for(user, groups).ok_or_else(|| {
            StatusError::forbidden(format!(
                "{user} may not reach {name}: no ClusterRoleBinding grants clusters/proxy to that name, or to a group \
                 with the annotation {}=true",
                annotation::IMPERSONATE_MEMBERS
            ))
        })?;
        authentication::impersonate(request.headers_mut(), user, groups)?;
        let answer = match cluster.spec.sync_mode {
            SyncMode::Push => link.push.send(&cluster, &request).await?,
            SyncMode::Pull => self.send_to_pull_member(&cluster, &link, request).await?,
        };
        // A client would take a 401 to be about its own credentials.
        if answer.status() == StatusCode::UNAUTHORIZED {
            return Err(StatusError::unavailable(format!("{name} doesn't accept the impersonator's token")));
        }
        Ok(answer)
    }

    async fn send_to_pull_member(
        &self,
        cluster: &Cluster,
        link: &Link,
        request: Request<Bytes>,
    ) -> Result<Response<Body>, StatusError> {
        let name = name_of(cluster);
        if let Some(tunnel) = self.tunnels.local(cluster) {
            return tunnel.send(request).await;
        }
        let condition = cluster.status.as_ref().and_then(|status| status.conditions.get(TUNNEL_CONNECTED));
        let mut cause =
            condition.map_or("its agent has opened no tunnel".into(), |condition| condition.message.clone());
        if condition.is_some_and(|condition| condition.is_true()) {
            match self.tunnels.send_through_holder(name, &request).await {
                Ok(answer) => return Ok(answer),
                Err(error) => cause = error.message,
            }
        }
        // A token that the agent stored earlier must not be a way around what the member's owner allows now.
        let is_limited =
            condition.is_some_and(|it| matches!(&*it.reason, tunnel_reason::READ_ONLY | tunnel_reason::DISABLED));
        if !is_limited && link.push.is_configured(cluster).await {
            return link.push.send(cluster, &request).await;
        }
        Err(StatusError::unavailable(format!("cannot reach {name}: {cause}")))
    }

    /// For the manager's own questions, which only an agent can answer.
    pub(crate) async fn send_to_agent(
        &self,
        name: &str,
        request: Request<Bytes>,
    ) -> Result<Response<Body>, StatusError> {
        let (cluster, _) = self.find(name)?;
        if let Some(tunnel) = self.tunnels.local(&cluster) {
            return tunnel.send(request).await;
        }
        if !cluster.status.as_ref().is_some_and(|status| status.conditions.is_true(TUNNEL_CONNECTED)) {
            return Err(StatusError::unavailable("its agent has no tunnel open"));
        }
        self.tunnels.send_through_holder(name, &request).await
    }

    pub(crate) async fn relay_from_replica(&self, name: &str, call: Call) -> Result<Response<Body>, StatusError> {
        let (cluster, link) = self.find(name)?;
        let tunnel = self.tunnels.local(&cluster);
        let tunnel =
            tunnel.ok_or_else(|| StatusError::unavailable(format!("cannot reach {name}: its tunnel is down")))?;
        let answer = tunnel.send(call.to_request()?).await?;
        Ok(relay::pass_on(call, answer, link.removed.clone()))
    }

    /// `address` is where other replicas can reach this one.
    pub(crate) async fn accept_tunnel(
        &self,
        name: &str,
        caller: &Caller,
        address: SocketAddr,
        call: Call,
    ) -> Result<Response<Body>, StatusError> {
        // Older roles let every agent report on every Cluster, so RBAC alone doesn't keep them apart.
        if registration::cluster_of(&caller.user).is_some_and(|own| own.as_str() != name) {
            return Err(StatusError::forbidden(format!("{} is not the agent of {name}", caller.user)));
        }
        let (cluster, link) = self.find(name)?;
        if cluster.spec.sync_mode != SyncMode::Pull {
            return Err(StatusError::forbidden(format!("{name} is in Push mode, and takes no tunnel")));
        }
        self.tunnels.accept(&cluster, address, call, link.removed.clone()).await
    }
}

fn is_still_there(old: &Cluster, new: &Cluster) -> bool {
    new.metadata.uid() == old.metadata.uid() && !new.metadata.is_deleting() && new.spec.sync_mode == old.spec.sync_mode
}

fn starting() -> StatusError {
    StatusError::unavailable("the manager is starting")
}
