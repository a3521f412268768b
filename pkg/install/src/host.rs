//! One pass that brings a control plane closer to its description.

use jiff::Timestamp;
use keelson_core::object::ObjectExt;
use keelson_runtime::client::Connection;
use kube::api::ListParams;
use serde_json::Value;
use tokio::sync::Mutex;

use crate::{
    Error, Obstacle,
    hub::Hub,
    objects::{
        self, API,
        credentials::{ADMIN, Credentials, KUBECONFIG, ROOTS, files_of},
    },
    pki::RootKeys,
    plane::{Component, Identity, Installer, Plane},
    record::{self, Record},
    rollout,
    server::{HOST_KINDS, SECRET, Server, covers, find, labelled, stamped, title},
    site::{self, Site},
};

/// The cluster in which control planes run.
pub struct Host {
    pub(crate) server: Server,
    url: http::Uri,
    proxy: Option<http::Uri>,
    /// Held from finding an etcd prefix free until it is recorded as taken.
    claiming: Mutex<()>,
}

/// Where a pass left a control plane.
pub struct Progress {
    /// Nothing, once it is ready.
    pub awaited: Option<Obstacle>,
    /// The objects that this pass wrote or deleted in the host.
    pub written: Vec<String>,
    /// The administrator's, which holds a private key.
    pub kubeconfig: String,
    /// The server in that kubeconfig.
    pub url: String,
    /// Known once the hub has answered.
    pub kubernetes_version: Option<String>,
    /// When the first certificate is due for renewal.
    pub renewal: Timestamp,
}

/// A pass's view of the host, which its own writes keep current.
struct Pass<'a> {
    host: &'a Server,
    plane: &'a Plane,
    stored: Vec<Value>,
    written: Vec<String>,
}

impl Host {
    /// A hub's public address is reached through the same proxy as its host.
    pub fn new(connection: &Connection, proxy: Option<http::Uri>) -> Self {
        Self { server: Server::new(connection), url: connection.url(), proxy, claiming: Mutex::default() }
    }

    pub async fn ensure_namespace(&self, identity: &Identity) -> Result<(), Error> {
        let namespace = objects::namespace(identity);
        match self.server.get(&namespace).await {
            Ok(None) => self.server.create(&namespace).await.map(drop),
            // Whoever has rights in one namespace only can still install there.
            Err(error) if error.has_code(403) => Ok(()),
            found => found.map(drop),
        }
    }

    /// Writes what differs, in the host and then in the hub. A description that is refused changes nothing.
    pub async fn converge(&self, plane: &Plane) -> Result<Progress, Error> {
        let stored = self.objects_of(&plane.identity).await?;
        let now = Timestamp::now();
        let mut pass = Pass { host: &self.server, plane, stored, written: Vec::new() };
        let roots = pass.roots(now)?;
        let record = pass.record().await?;
        if !rollout::is_serving(plane, Component::Etcd, &pass.stored) {
            self.call_off_erasure(&plane.identity).await?;
            rollout::replace_unstarted(&self.server, plane, &pass.stored).await?;
        }
        let node = self.node_address(plane, &pass.stored).await?;
        let describe = |stored: &[Value]| {
            let site = Site::read(plane, stored, node.as_deref());
            let credentials = Credentials::issue(plane, &site, &roots, stored, now)?;
            let objects = objects::on_host(plane, &site, &credentials, &record);
            Ok::<_, Error>((site, credentials, objects.into_iter().map(stamped).collect::<Vec<_>>()))
        };

        let (_, _, draft) = describe(&pass.stored)?;
        pass.rehearse(&draft).await?;
        let (root_secret, rest) = draft.split_at(1);
        let claiming = self.claiming.lock().await;
        self.check_unshared(&plane.identity, &record, pass.root_secret()).await?;
        pass.write(root_secret.iter().cloned()).await?;
        drop(claiming);
        // Certificates and commands name the Services' addresses, which the host gives out now.
        pass.write(rest.iter().filter(|object| object.kind() == "Service").cloned()).await?;
        let (site, credentials, objects) = describe(&pass.stored)?;
        pass.write(objects.iter().cloned()).await?;
        pass.prune(&objects).await?;

        let (awaited, kubernetes_version) = self.follow(&pass, &site, &credentials).await?;
        let kubeconfig = credentials.admin_kubeconfig(plane, &site);
        let url = site.public_url(plane);
        Ok(Progress {
            awaited,
            written: pass.written,
            kubeconfig,
            url,
            kubernetes_version,
            renewal: credentials.renewal,
        })
    }

    /// Furnishes the hub once it serves. Returns what is awaited, and the hub's version.
    async fn follow(
        &self,
        Pass { plane, stored, .. }: &Pass<'_>,
        site: &Site,
        credentials: &Credentials,
    ) -> Result<(Option<Obstacle>, Option<String>), Error> {
        let (servers, clients) = Component::ALL.split_at(2);
        let server_awaited = rollout::first_obstacle(&self.server, plane, servers, stored).await?;
        if !rollout::is_serving(plane, Component::ApiServer, stored) {
            return Ok((server_awaited.or(Some(Obstacle::new("the hub", "no API server is running"))), None));
        }
        let inside = (plane.identity.installer == Installer::Operator).then(|| site.url(plane, API));
        let urls: Vec<_> = site.exposed_url().into_iter().chain(inside).collect();
        if urls.is_empty() {
            return Ok((Some(Obstacle::new("the hub's address", "its Service has no load balancer yet")), None));
        }
        let hub = match Hub::reach(&urls, self.proxy.as_ref(), credentials.admin()).await {
            Ok(hub) => hub,
            Err(unreachable) => return Ok((server_awaited.or(Some(unreachable)), None)),
        };
        let furnished = hub.furnish(objects::on_hub(plane, site)).await;
        let hub_awaited = furnished.unwrap_or_else(|error| Some(Obstacle::new("admission", error.to_string())));
        let client_awaited = rollout::first_obstacle(&self.server, plane, clients, stored).await?;
        Ok((server_awaited.or(client_awaited).or(hub_awaited), Some(hub.version)))
    }

    /// An object that someone made by copying ours has our labels too, and is left out.
    pub(crate) async fn objects_of(&self, identity: &Identity) -> Result<Vec<Value>, Error> {
        let params = labelled(&identity.labels());
        let lists = HOST_KINDS.map(|kind| self.server.list(kind, &identity.namespace, &params));
        let mut objects = futures::future::try_join_all(lists).await?.concat();
        objects.retain(|object| objects::is_managed_name(identity, object.kind(), object.name()));
        Ok(objects)
    }

    /// `init` has just reached the host's own API server, so that address is its last resort.
    async fn node_address(&self, plane: &Plane, stored: &[Value]) -> Result<Option<String>, Error> {
        if plane.exposure.service_type != "NodePort" || plane.exposure.address.is_some() {
            return Ok(None);
        }
        let own = if plane.identity.installer == Installer::Init { self.url.host() } else { None };
        let admin =
            find(stored, "Secret", &plane.identity.object(ADMIN)).and_then(|it| files_of(it).remove(KUBECONFIG));
        let kubeconfig = admin.as_deref().map(String::from_utf8_lossy);
        Ok(site::node_address(&self.server, kubeconfig.as_deref())
            .await?
            .or(own.map(|host| host.trim_matches(['[', ']']).into())))
    }

    /// A claim that is already recorded stands.
    async fn check_unshared(&self, identity: &Identity, record: &Record, roots: Option<&Value>) -> Result<(), Error> {
        let recorded = roots.map(Record::read).transpose()?.flatten();
        if record.endpoints().is_empty() || recorded.is_some_and(|old| old.endpoints() == record.endpoints()) {
            return Ok(());
        }
        let params = ListParams::default().labels(record::LABEL);
        let all = match self.server.list(SECRET, "", &params).await {
            Err(error) if error.has_code(403) => self.server.list(SECRET, &identity.namespace, &params).await?,
            all => all?,
        };
        let mut others = all.iter().filter(|roots| !identity.owns(roots));
        others.try_for_each(|roots| record.check_apart_from(&identity.namespace, roots))
    }
}

impl Pass<'_> {
    fn root_secret(&self) -> Option<&Value> {
        find(&self.stored, "Secret", &self.plane.identity.object(ROOTS))
    }

    fn roots(&self, now: Timestamp) -> Result<RootKeys, Error> {
        let secret = self.plane.identity.object(ROOTS);
        let given = self.plane.authority.as_ref();
        match self.root_secret().map(|stored| RootKeys::read(&files_of(stored))) {
            Some(Ok(roots)) if given.is_none_or(|given| given.has_same_key(&roots.hub)) => {
                // The same key may come with a prolonged certificate.
                Ok(roots.with_hub(given))
            }
            Some(Ok(_)) => Err(Error::AuthorityDiffers { secret }),
            Some(Err(source)) => Err(Error::Damaged { secret, source }),
            None if self.stored.iter().any(|it| it.api_version() == "apps/v1") => Err(Error::AuthorityLost { secret }),
            None => Ok(RootKeys::generate(given, now)?),
        }
    }

    async fn record(&self) -> Result<Record, Error> {
        let mut record = Record::of(self.plane, Vec::new());
        if let Some(old) = self.root_secret().map(Record::read).transpose()?.flatten() {
            old.check_change_to(&record)?;
            site::check_selected(self.host, self.plane, &old.nodes).await?;
            record.nodes = old.nodes;
        }
        if record.nodes.is_empty() {
            record.nodes = site::etcd_nodes(self.host, self.plane).await?;
        }
        Ok(record)
    }

    fn stored_like(&self, object: &Value) -> Option<&Value> {
        find(&self.stored, object.kind(), object.name())
    }

    /// Finds out whether the host would take every object, and whether any name is someone else's.
    async fn rehearse(&self, objects: &[Value]) -> Result<(), Error> {
        for object in objects {
            match self.stored_like(object) {
                Some(stored) if covers(stored, object) => continue,
                None if self.host.get(object).await?.is_some_and(|it| !self.plane.identity.owns(&it)) => {
                    return Err(Error::Taken { object: title(object) });
                }
                _ => {}
            }
            match self.host.apply(object, true).await {
                // A field that the kind doesn't have is answered with a 500.
                Err(Error::Request { code: Some(code), cause, .. })
                    if matches!(code, 400 | 422) || cause.contains("typed patch object") =>
                {
                    return Err(Error::Rejected { component: Component::of(object), object: title(object), cause });
                }
                outcome => drop(outcome?),
            }
        }
        Ok(())
    }

    async fn write(&mut self, objects: impl Iterator<Item = Value>) -> Result<(), Error> {
        for mut object in objects {
            rollout::schedule(self.plane, &mut object, &self.stored);
            let old = self.stored_like(&object);
            let new = match old {
                Some(stored) if covers(stored, &object) => continue,
                // Of two installers that race, the second must not overwrite the first one's CA.
                None if object.label(record::LABEL).is_some() => self.host.create(&object).await?,
                _ => self.host.apply(&object, false).await?,
            };
            if old.is_none_or(|old| old["metadata"]["resourceVersion"] != new["metadata"]["resourceVersion"]) {
                self.written.push(title(&new));
            }
            self.stored.retain(|stored| (stored.kind(), stored.name()) != (new.kind(), new.name()));
            self.stored.push(new);
        }
        Ok(())
    }

    async fn prune(&mut self, wanted: &[Value]) -> Result<(), Error> {
        for stored in self.stored.iter().filter(|stored| find(wanted, stored.kind(), stored.name()).is_none()) {
            self.host.delete(stored).await?;
            self.written.push(title(stored));
        }
        Ok(())
    }
}
