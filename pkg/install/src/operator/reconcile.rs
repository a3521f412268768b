//! One instance's life: its finalizer, its control plane, and its status.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use keelson_api::{
    meta::{Condition, Time},
    operator::{
        DISABLE_CASCADING_DELETION, FINALIZER, KEEP_DATA, Karmada, KarmadaStatus, READY, SUPPORTED, SecretReference,
        ServiceReference,
    },
};
use keelson_core::object::meta::MetaExt;
use keelson_runtime::{
    Key,
    api::{self, Part},
    cache::Store,
    events::{Recorder, Severity},
    queue::{ReconcileFailure, Reconciler, Requeue},
};
use kube::Resource;
use serde_json::{Value, json};

use super::{
    translation,
    triggers::ON_EXTERNAL_ETCD,
    validation::{self, Faults, Secrets},
};
use crate::{
    Data, Host, Obstacle, Progress,
    objects::{
        API,
        credentials::{ADMIN, ROOTS, files_of},
    },
    plane::{Identity, Plane},
};

const INVALID: &str = "ValidationError";
/// Pods, nodes and the hubs themselves are not watched, so they are looked at this often.
const WHILE_WAITING: Duration = Duration::from_secs(2);
const WHILE_SETTLED: Duration = Duration::from_secs(60);
/// How long a deletion waits for pods to stop and for host paths to be erased.
const REMOVAL_PATIENCE: Duration = Duration::from_secs(3 * 60);

pub(super) struct Instances {
    pub(super) karmadas: Store<Karmada>,
    pub(super) host: Host,
    pub(super) events: Recorder,
    pub(super) manager_image: String,
    /// A deletion's patience runs only while there is an operator to act on it.
    pub(super) started: Timestamp,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("{0}")]
    Invalid(Faults),
    #[error(transparent)]
    Host(crate::Error),
    #[error("cannot update the resource: {0}")]
    Resource(#[from] api::Error),
}

impl From<crate::Error> for Error {
    fn from(error: crate::Error) -> Self {
        validation::fault_behind(&error).map_or(Self::Host(error), Self::Invalid)
    }
}

impl ReconcileFailure for Error {
    fn is_transient(&self) -> bool {
        match self {
            Self::Invalid(_) => false,
            Self::Host(error) => error.is_transient(),
            Self::Resource(error) => error.is_conflict() || error.is_not_found(),
        }
    }
}

impl Reconciler for Instances {
    type Key = Key;
    type Error = Error;

    async fn reconcile(&self, key: &Key) -> Result<Requeue, Error> {
        let Some(karmada) = self.karmadas.get(key) else { return Ok(Requeue::Never) };
        let identity = Identity::of_instance(key.namespace(), key.name());
        if karmada.metadata.is_deleting() {
            return self.remove(&karmada, &identity).await;
        }
        if karmada.spec.suspend == Some(true) {
            return Ok(Requeue::Never);
        }
        if self.has_unjudged_elder(&karmada) {
            return Ok(Requeue::After(WHILE_WAITING / 8));
        }
        let karmada = self.with_finalizer(karmada).await?;
        let outcome = self.install(&karmada, identity).await;
        if !outcome.as_ref().is_err_and(|error| error.is_transient() && is_judged(&karmada)) {
            self.report(&karmada, self.status(&karmada, &outcome)).await?;
        }
        Ok(Requeue::After(match outcome? {
            (_, Progress { awaited: Some(_), .. }) => WHILE_WAITING,
            (_, Progress { renewal, .. }) => WHILE_SETTLED.min(renewal.duration_since(Timestamp::now()).unsigned_abs()),
        }))
    }
}

impl Instances {
    async fn install(&self, karmada: &Karmada, identity: Identity) -> Result<(Plane, Progress), Error> {
        let mut secrets = Secrets::new();
        for SecretReference { name, .. } in validation::secret_references(&karmada.spec) {
            secrets.extend(self.secret(&identity, name).await?.map(|secret| (name.clone(), files_of(&secret))));
        }
        let authority = validation::check(karmada, &identity, &secrets, Timestamp::now()).map_err(Error::Invalid)?;
        let plane = translation::plane(karmada, identity, &secrets, authority, &self.manager_image);
        let progress = self.host.converge(&plane).await?;
        if !progress.written.is_empty() {
            tracing::info!(instance = %plane.identity, objects = progress.written.join(", "), "updated");
        }
        Ok((plane, progress))
    }

    /// Of two new instances that want one etcd prefix, the older gets it.
    fn has_unjudged_elder(&self, karmada: &Karmada) -> bool {
        let is_due = |it: &Karmada| !is_judged(it) && !it.metadata.is_deleting() && it.spec.suspend != Some(true);
        let age = |it: &Karmada| (it.metadata.creation_timestamp.clone(), Key::of(it));
        let rivals = self.karmadas.find(ON_EXTERNAL_ETCD);
        let endpoints = |it: &Karmada| validation::external_etcd(&it.spec).map(|etcd| etcd.endpoints.clone());
        let own = endpoints(karmada).unwrap_or_default();
        let is_rival = |it: &Karmada| endpoints(it).is_some_and(|theirs| theirs.iter().any(|url| own.contains(url)));
        is_due(karmada) && rivals.iter().any(|it| is_due(it) && is_rival(it) && age(it) < age(karmada))
    }

    async fn with_finalizer(&self, karmada: Arc<Karmada>) -> Result<Arc<Karmada>, Error> {
        let mut new = Karmada::clone(&karmada);
        new.metadata.add_finalizer(FINALIZER);
        Ok(self.karmadas.update(Part::Main, &karmada, &new).await?.unwrap_or(karmada))
    }

    fn status(&self, karmada: &Karmada, outcome: &Result<(Plane, Progress), Error>) -> KarmadaStatus {
        let mut status = karmada.status.clone().unwrap_or_default();
        let ready = match outcome {
            Err(error @ Error::Invalid(_)) => self.warn(karmada, READY, INVALID, &error.to_string()),
            Err(error) => self.warn(karmada, READY, "Failed", &error.to_string()),
            Ok((Plane { identity, manager, .. }, progress)) => {
                let (namespace, name) = (identity.namespace.clone(), identity.object(ADMIN));
                status.secret_ref = Some(SecretReference { namespace, name });
                status.api_server_service = Some(ServiceReference { name: identity.object(API.suffix) });
                status.kubernetes_version = progress.kubernetes_version.clone().unwrap_or(status.kubernetes_version);
                match &progress.awaited {
                    Some(obstacle) => Condition::new(READY, false, "Progressing", format!("waiting for {obstacle}")),
                    None => {
                        let (_, tag) = translation::split_image(&manager.image.name);
                        status.karmada_version = if tag.is_empty() { "latest" } else { tag }.into();
                        Condition::new(READY, true, "Completed", "every component is ready")
                    }
                }
            }
        };
        let supported = match translation::unsupported(&karmada.spec).join("; ").as_str() {
            "" => Condition::new(SUPPORTED, true, "Supported", "Keelson acts on the whole spec"),
            left_out => self.warn(karmada, SUPPORTED, "UnsupportedComponent", left_out),
        };
        [ready, supported].into_iter().for_each(|condition| set(&mut status, karmada, condition));
        status
    }

    /// Sends the event, and returns the false condition that says the same.
    fn warn(&self, karmada: &Karmada, condition: &str, reason: &str, message: &str) -> Condition {
        self.events.record(Severity::Warning, &karmada.object_ref(&()), reason, message);
        Condition::new(condition, false, reason, message)
    }

    async fn report(&self, karmada: &Karmada, status: KarmadaStatus) -> Result<(), Error> {
        let was_ready = karmada.status.as_ref().is_some_and(|old| old.conditions.is_true(READY));
        let has_become_ready = status.conditions.is_true(READY) && !was_ready;
        self.karmadas.update(Part::Status, karmada, &Karmada { status: Some(status), ..karmada.clone() }).await?;
        if has_become_ready {
            self.events.record(Severity::Headline, &karmada.object_ref(&()), "Completed", "every component is ready");
        }
        Ok(())
    }

    /// Whether whatever has its names was kept from an earlier resource. It may have gone before it was judged.
    async fn has_made_nothing(&self, karmada: &Karmada, identity: &Identity) -> Result<bool, Error> {
        let status = karmada.status.clone().unwrap_or_default();
        if status.secret_ref.is_some() {
            return Ok(false);
        }
        let roots = self.secret(identity, &identity.object(ROOTS)).await?;
        let made = roots.and_then(|it| it["metadata"]["creationTimestamp"].as_str()?.parse::<Timestamp>().ok());
        let is_inherited =
            made.zip(karmada.metadata.creation_timestamp.as_ref()).is_some_and(|(made, own)| made < own.0);
        Ok(is_inherited || status.conditions.get(READY).is_some_and(|ready| ready.reason == INVALID))
    }

    async fn secret(&self, identity: &Identity, name: &str) -> Result<Option<Value>, Error> {
        let like =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": identity.namespace, "name": name}});
        Ok(self.host.server.get(&like).await?)
    }

    async fn remove(&self, karmada: &Karmada, identity: &Identity) -> Result<Requeue, Error> {
        let metadata = &karmada.metadata;
        if !metadata.has_finalizer(FINALIZER) {
            return Ok(Requeue::Never);
        }
        let is_orphaning =
            metadata.label(DISABLE_CASCADING_DELETION) == Some("true") || metadata.has_finalizer("orphan");
        if !is_orphaning && !self.has_made_nothing(karmada, identity).await? {
            let age = metadata
                .deletion_timestamp
                .as_ref()
                .map(|since| Timestamp::now().duration_since(since.0.max(self.started)));
            let is_overdue = age.is_some_and(|age| age.unsigned_abs() > REMOVAL_PATIENCE);
            let data = if metadata.annotation(KEEP_DATA) == Some("true") { Data::Keep } else { Data::Purge };
            let awaited = match self.host.remove(identity, data).await {
                // Pod security may forbid an eraser, for one.
                Err(error) if !error.is_transient() => Some(Obstacle::new("the host's consent", error.to_string())),
                outcome => outcome?,
            };
            match awaited {
                None => {}
                Some(obstacle) if is_overdue => {
                    self.warn(karmada, READY, "RemovalIncomplete", &format!("gave up waiting for {obstacle}"));
                    if data == Data::Purge {
                        self.host.remove(identity, Data::PurgeObjects).await?;
                    }
                }
                Some(obstacle) => {
                    let mut status = karmada.status.clone().unwrap_or_default();
                    set(
                        &mut status,
                        karmada,
                        Condition::new(READY, false, "Deleting", format!("waiting for {obstacle}")),
                    );
                    return self.report(karmada, status).await.map(|()| Requeue::After(WHILE_WAITING));
                }
            }
        }
        let mut released = karmada.clone();
        released.metadata.remove_finalizer(FINALIZER);
        self.karmadas.update(Part::Main, karmada, &released).await?;
        Ok(Requeue::Never)
    }
}

fn is_judged(karmada: &Karmada) -> bool {
    karmada.status.as_ref().is_some_and(|status| status.conditions.get(READY).is_some())
}

fn set(status: &mut KarmadaStatus, karmada: &Karmada, condition: Condition) {
    let observed_generation = karmada.metadata.generation;
    status.observed_generation = observed_generation.unwrap_or_default();
    status.conditions.set(Condition { observed_generation, ..condition }, Time::from(Timestamp::now()));
}
