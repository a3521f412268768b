//! Brings a control plane's objects closer to its description, one attempt at a time.

use jiff::Timestamp;
use keelson_core::object::ObjectExt;
use keelson_runtime::client::Connection;
use kube::api::ListParams;
use serde_json::Value;
use tokio::sync::Mutex;

use crate::{
    Error, WaitReason,
    addresses::{self, Addresses},
    control_plane::{Component, ControlPlane, Identity, Installer},
    etcd_nodes,
    hub::HubClient,
    objects::{
        self, API,
        credentials::{ADMIN, Credentials, KUBECONFIG, ROOT_SECRET, secret_data},
    },
    pki::RootKeys,
    rollout,
    server::{HOST_KINDS, SECRET, Server, covers, find, labelled, stamped, title},
    storage_record::{self, StorageRecord},
};

/// The cluster in which control planes run.
pub struct Host {
    pub(crate) server: Server,
    url: http::Uri,
    proxy: Option<http::Uri>,
    /// Held from finding an etcd prefix free until it is recorded as taken, so that two control planes can't both get
    /// it.
    prefix_lock: Mutex<()>,
}

/// The state in which [`Host::converge`] left a control plane.
pub struct ControlPlaneStatus {
    /// What the control plane is waiting for, or `None` once it is ready.
    pub awaited: Option<WaitReason>,
    /// The objects that this call wrote or deleted in the host.
    pub written: Vec<String>,
    /// The administrator's kubeconfig, which holds a private key.
    pub kubeconfig: String,
    /// The server's URL in the administrator's kubeconfig.
    pub url: String,
    /// The hub's version, which is known once the hub has answered.
    pub kubernetes_version: Option<String>,
    /// When the first certificate is due for renewal.
    pub renewal: Timestamp,
}

/// A control plane's objects in the host, as one `converge` read them and has since written them.
struct ManagedObjects<'a> {
    host: &'a Server,
    control_plane: &'a ControlPlane,
    stored: Vec<Value>,
    written: Vec<String>,
}

impl Host {
    /// A hub's public address is reached through the same proxy as its host.
    pub fn new(connection: &Connection, proxy: Option<http::Uri>) -> Self {
        Self { server: Server::new(connection), url: connection.url(), proxy, prefix_lock: Mutex::default() }
    }

    pub async fn ensure_namespace(&self, identity: &Identity) -> Result<(), Error> {
        let namespace = objects::namespace(identity);
        match self.server.get(&namespace).await {
            Ok(None) => self.server.create(&namespace).await.map(drop),
            // A user who has rights in only one namespace may not read it, but can still install there.
            Err(error) if error.has_code(403) => Ok(()),
            found => found.map(drop),
        }
    }

    /// Writes what differs, in the host and then in the hub. A description that is refused changes nothing.
    pub async fn converge(&self, control_plane: &ControlPlane) -> Result<ControlPlaneStatus, Error> {
        let stored = self.objects_of(&control_plane.identity).await?;
        let now = Timestamp::now();
        let mut managed = ManagedObjects { host: &self.server, control_plane, stored, written: Vec::new() };
        let root_keys = managed.root_keys(now)?;
        let record = managed.record().await?;
        if !rollout::is_serving(control_plane, Component::Etcd, &managed.stored) {
            self.cancel_erasure(&control_plane.identity).await?;
            rollout::replace_unstarted(&self.server, control_plane, &managed.stored).await?;
        }
        let node = self.node_address(control_plane, &managed.stored).await?;
        let describe = |stored: &[Value]| {
            let addresses = Addresses::read(control_plane, stored, node.as_deref());
            let credentials = Credentials::issue(control_plane, &addresses, &root_keys, stored, now)?;
            let objects = objects::on_host(control_plane, &addresses, &credentials, &record, stored);
            Ok::<_, Error>((addresses, credentials, objects.into_iter().map(stamped).collect::<Vec<_>>()))
        };

        let (_, _, preliminary) = describe(&managed.stored)?;
        managed.dry_run(&preliminary).await?;
        let (root_secret, rest) = preliminary.split_at(1);
        let prefix_lock = self.prefix_lock.lock().await;
        self.check_prefix_is_free(&control_plane.identity, &record, managed.root_secret()).await?;
        managed.write(root_secret.iter().cloned()).await?;
        drop(prefix_lock);
        // Certificates and commands name the Services' addresses, which the host gives out now.
        managed.write(rest.iter().filter(|object| object.kind() == "Service").cloned()).await?;
        let (addresses, credentials, objects) = describe(&managed.stored)?;
        managed.write(objects.iter().cloned()).await?;
        managed.prune(&objects).await?;

        let (awaited, kubernetes_version) = self.configure_hub(&managed, &addresses, &credentials).await?;
        let kubeconfig = credentials.admin_kubeconfig(control_plane, &addresses);
        let url = addresses.public_url(control_plane);
        Ok(ControlPlaneStatus {
            awaited,
            written: managed.written,
            kubeconfig,
            url,
            kubernetes_version,
            renewal: credentials.renewal,
        })
    }

    /// Writes the hub's own objects once its API server serves. Returns what is awaited, and the hub's version.
    async fn configure_hub(
        &self,
        ManagedObjects { control_plane, stored, .. }: &ManagedObjects<'_>,
        addresses: &Addresses,
        credentials: &Credentials,
    ) -> Result<(Option<WaitReason>, Option<String>), Error> {
        let (servers, clients) = Component::ALL.split_at(2);
        let server_awaited = rollout::first_unready(&self.server, control_plane, servers, stored).await?;
        if !rollout::is_serving(control_plane, Component::ApiServer, stored) {
            return Ok((server_awaited.or(Some(WaitReason::new("the hub", "no API server is running"))), None));
        }
        let inside =
            (control_plane.identity.installer == Installer::Operator).then(|| addresses.url(control_plane, API));
        let urls: Vec<_> = addresses.exposed_url().into_iter().chain(inside).collect();
        if urls.is_empty() {
            return Ok((Some(WaitReason::new("the hub's address", "its Service has no load balancer yet")), None));
        }
        let hub = match HubClient::connect_to_any(&urls, self.proxy.as_ref(), credentials.admin()).await {
            Ok(hub) => hub,
            Err(unreachable) => return Ok((server_awaited.or(Some(unreachable)), None)),
        };
        let applied = hub.apply_objects(objects::on_hub(control_plane, addresses, stored)).await;
        let hub_awaited = applied.unwrap_or_else(|error| Some(WaitReason::new("the hub's objects", error.to_string())));
        let client_awaited = rollout::first_unready(&self.server, control_plane, clients, stored).await?;
        Ok((server_awaited.or(client_awaited).or(hub_awaited), Some(hub.version)))
    }

    /// The control plane's objects. Names are checked too, because a user's copy of one of them has the same labels.
    pub(crate) async fn objects_of(&self, identity: &Identity) -> Result<Vec<Value>, Error> {
        let params = labelled(&identity.labels());
        let lists = HOST_KINDS.map(|kind| self.server.list(kind, &identity.namespace, &params));
        let mut objects = futures::future::try_join_all(lists).await?.concat();
        objects.retain(|object| objects::is_managed_name(identity, object.kind(), object.name()));
        Ok(objects)
    }

    /// The address at which a NodePort is reached. `init` has just reached the host's API server, so it falls back on
    /// that server's address.
    async fn node_address(&self, control_plane: &ControlPlane, stored: &[Value]) -> Result<Option<String>, Error> {
        if control_plane.exposure.service_type != "NodePort" || control_plane.exposure.address.is_some() {
            return Ok(None);
        }
        let own = if control_plane.identity.installer == Installer::Init { self.url.host() } else { None };
        let admin = find(stored, "Secret", &control_plane.identity.object(ADMIN))
            .and_then(|secret| secret_data(secret).remove(KUBECONFIG));
        let kubeconfig = admin.as_deref().map(String::from_utf8_lossy);
        let address = addresses::node_address(&self.server, kubeconfig.as_deref()).await?;
        Ok(address.or(own.map(|host| host.trim_matches(['[', ']']).into())))
    }

    /// Fails if another control plane uses the same prefix in the same etcd. A prefix that is already recorded for this
    /// control plane is not checked again.
    async fn check_prefix_is_free(
        &self,
        identity: &Identity,
        record: &StorageRecord,
        root_secret: Option<&Value>,
    ) -> Result<(), Error> {
        let recorded = root_secret.map(StorageRecord::read).transpose()?.flatten();
        if record.endpoints().is_empty() || recorded.is_some_and(|old| old.endpoints() == record.endpoints()) {
            return Ok(());
        }
        let params = ListParams::default().labels(storage_record::LABEL);
        let all = match self.server.list(SECRET, "", &params).await {
            Err(error) if error.has_code(403) => self.server.list(SECRET, &identity.namespace, &params).await?,
            all => all?,
        };
        let mut others = all.iter().filter(|secret| !identity.owns(secret));
        others.try_for_each(|secret| record.check_no_overlap_with(&identity.namespace, secret))
    }
}

impl ManagedObjects<'_> {
    fn root_secret(&self) -> Option<&Value> {
        find(&self.stored, "Secret", &self.control_plane.identity.object(ROOT_SECRET))
    }

    fn root_keys(&self, now: Timestamp) -> Result<RootKeys, Error> {
        let secret = self.control_plane.identity.object(ROOT_SECRET);
        let given = self.control_plane.authority.as_ref();
        match self.root_secret().map(|stored| RootKeys::read(&secret_data(stored))) {
            Some(Ok(root_keys)) if given.is_none_or(|given| given.has_same_key(&root_keys.hub)) => {
                // The user may give the same key with a certificate that lasts longer.
                Ok(root_keys.with_hub(given))
            }
            Some(Ok(_)) => Err(Error::AuthorityDiffers { secret }),
            Some(Err(source)) => Err(Error::DamagedRootSecret { secret, source }),
            None if self.stored.iter().any(|object| object.api_version() == "apps/v1") => {
                Err(Error::AuthorityLost { secret })
            }
            None => Ok(RootKeys::generate(given, now)?),
        }
    }

    async fn record(&self) -> Result<StorageRecord, Error> {
        let mut record = StorageRecord::of(self.control_plane, Vec::new());
        if let Some(old) = self.root_secret().map(StorageRecord::read).transpose()?.flatten() {
            old.check_change_to(&record)?;
            etcd_nodes::check_selected(self.host, self.control_plane, &old.nodes).await?;
            record.nodes = old.nodes;
        }
        if record.nodes.is_empty() {
            record.nodes = etcd_nodes::choose(self.host, self.control_plane).await?;
        }
        Ok(record)
    }

    fn stored_like(&self, object: &Value) -> Option<&Value> {
        find(&self.stored, object.kind(), object.name())
    }

    /// Finds out whether the host would take every object, and whether any name is someone else's.
    async fn dry_run(&self, objects: &[Value]) -> Result<(), Error> {
        for object in objects {
            match self.stored_like(object) {
                Some(stored) if covers(stored, object) => continue,
                Some(_) => {}
                None => {
                    let existing = self.host.get(object).await?;
                    if existing.is_some_and(|existing| !self.control_plane.identity.owns(&existing)) {
                        return Err(Error::NameTaken { object: title(object) });
                    }
                }
            }
            match self.host.apply(object, true).await {
                // An API server answers an unknown field with a 500, so only the message shows the cause.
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
            rollout::set_paused(self.control_plane, &mut object, &self.stored);
            let old = self.stored_like(&object);
            let new = match old {
                Some(stored) if covers(stored, &object) => continue,
                // Of two installers that race, the second must not overwrite the first one's CA.
                None if object.label(storage_record::LABEL).is_some() => self.host.create(&object).await?,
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
