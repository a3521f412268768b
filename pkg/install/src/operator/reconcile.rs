//! Reconciles one instance, which is a `Karmada` resource: its finalizer, its control plane, and its status.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::ByteString;
use keelson_api::{
    meta::{Condition, Time},
    operator::{
        DISABLE_CASCADING_DELETION, FINALIZER, HOST_SECRET, KEEP_DATA, Karmada, KarmadaStatus, READY, SUPPORTED,
        SecretReference, ServiceReference,
    },
};
use keelson_core::object::meta::MetaExt;
use keelson_runtime::{
    Key,
    api::{self, Part},
    client::Connection,
    events::{Recorder, Severity},
};
use kube::Resource;
use serde_json::json;

use super::{
    hosts::{self, Hosts, read_secret},
    karmadas::KarmadaCache,
    translation,
    validation::{self, FieldErrors, Secrets},
};
use crate::{
    ControlPlaneStatus, DataPolicy, Host, WaitReason,
    control_plane::{ControlPlane, Identity},
    objects::{
        API,
        credentials::{ADMIN, KUBECONFIG, ROOT_SECRET, secret_data},
    },
};

const INVALID: &str = "ValidationError";
/// Pods, nodes and the hubs themselves are not watched, so an instance is polled: this often while it waits for
/// something.
const POLL_PERIOD: Duration = Duration::from_secs(2);
/// How often an instance that is ready is checked again.
const RESYNC_PERIOD: Duration = Duration::from_secs(60);
/// How long a deletion waits for pods to stop and for host paths to be erased.
const REMOVAL_TIMEOUT: Duration = Duration::from_secs(3 * 60);

/// When a reconcile that succeeded is repeated, if nothing changes before. `None` waits for a change.
type RequeueAfter = Option<Duration>;

pub(super) struct Reconciler {
    pub(super) karmadas: KarmadaCache,
    pub(super) connection: Connection,
    pub(super) hosts: Hosts,
    pub(super) events: Recorder,
    pub(super) manager_image: String,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ReconcileError {
    #[error("{0}")]
    Invalid(FieldErrors),
    #[error(transparent)]
    Host(crate::Error),
    #[error("cannot update the resource: {0}")]
    Resource(#[from] api::Error),
    #[error("the reconcile panicked, and will be retried")]
    Panicked,
}

impl From<crate::Error> for ReconcileError {
    fn from(error: crate::Error) -> Self {
        validation::as_field_error(&error).map_or(Self::Host(error), Self::Invalid)
    }
}

impl ReconcileError {
    /// Whether the failure is part of normal running, as a lost race is.
    pub(super) fn is_transient(&self) -> bool {
        match self {
            Self::Invalid(_) | Self::Panicked => false,
            Self::Host(error) => error.is_transient(),
            Self::Resource(error) => error.is_conflict() || error.is_not_found(),
        }
    }
}

impl Reconciler {
    /// A deletion's timeout counts from `leading_since` at the earliest, since no operator may have acted on it before.
    pub(super) async fn reconcile(
        &self,
        karmada: Arc<Karmada>,
        leading_since: Timestamp,
    ) -> Result<RequeueAfter, ReconcileError> {
        let key = Key::of(&*karmada);
        let identity = Identity::of_instance(key.namespace(), key.name());
        if karmada.metadata.is_deleting() {
            return self.remove(&karmada, &identity, leading_since).await;
        }
        if karmada.spec.suspend == Some(true) {
            return Ok(None);
        }
        if self.has_older_new_instance_on_same_etcd(&karmada) {
            return Ok(Some(POLL_PERIOD / 8));
        }
        let karmada = self.with_finalizer(&karmada).await?;
        let outcome = self.install(&karmada, identity).await;
        // A transient failure must not flip the status of an instance that already has one.
        let keeps_status = has_ready_condition(&karmada) && outcome.as_ref().is_err_and(ReconcileError::is_transient);
        if !keeps_status {
            self.write_status(&karmada, self.status(&karmada, &outcome)).await?;
        }
        let (_, progress) = outcome?;
        if progress.awaited.is_some() {
            return Ok(Some(POLL_PERIOD));
        }
        let until_renewal = progress.renewal.duration_since(Timestamp::now()).unsigned_abs();
        Ok(Some(RESYNC_PERIOD.min(until_renewal)))
    }

    async fn install(
        &self,
        karmada: &Karmada,
        identity: Identity,
    ) -> Result<(ControlPlane, ControlPlaneStatus), ReconcileError> {
        let host = self.hosts.for_install(karmada).await?;
        let is_remote = !hosts::recorded_secret(karmada).is_empty();
        let mut secrets = Secrets::new();
        for SecretReference { name, .. } in validation::secret_references(&karmada.spec) {
            secrets.extend(
                read_secret(&host, &identity.namespace, name).await?.map(|secret| (name.clone(), secret_data(&secret))),
            );
        }
        let authority =
            validation::check(karmada, &identity, &secrets, Timestamp::now()).map_err(ReconcileError::Invalid)?;
        let control_plane = translation::control_plane(karmada, identity, &secrets, authority, &self.manager_image);
        if is_remote {
            host.ensure_namespace(&control_plane.identity).await?;
        }
        let progress = host.converge(&control_plane).await?;
        if is_remote {
            self.copy_kubeconfig(karmada, &control_plane.identity, &progress.kubeconfig).await?;
        }
        if !progress.written.is_empty() {
            tracing::info!(instance = %control_plane.identity, objects = progress.written.join(", "), "updated");
        }
        Ok((control_plane, progress))
    }

    /// `status.secretRef` names a Secret beside the resource, wherever the control plane runs.
    async fn copy_kubeconfig(
        &self,
        karmada: &Karmada,
        identity: &Identity,
        kubeconfig: &str,
    ) -> Result<(), ReconcileError> {
        let name = identity.object(ADMIN);
        let stored = read_secret(&self.hosts.own, &identity.namespace, &name).await?;
        if let Some(stored) = &stored {
            // That is so too if the kubeconfig leads back to the operator's own cluster.
            if secret_data(stored).get(KUBECONFIG).is_some_and(|data| data == kubeconfig.as_bytes()) {
                return Ok(());
            }
            if stored["metadata"]["ownerReferences"][0]["uid"] != karmada.metadata.uid() {
                let problem = format!("the Secret {name} exists, and belongs to something else");
                return Err(ReconcileError::Invalid(FieldErrors::one("metadata.name", &problem)));
            }
        }
        let metadata =
            json!({"namespace": identity.namespace, "name": name, "ownerReferences": [karmada.owner_ref(&())]});
        let data = json!({KUBECONFIG: ByteString(kubeconfig.into())});
        let copy = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data});
        Ok(self.hosts.own.server.apply(&copy, false).await.map(drop)?)
    }

    /// Of two new instances that want one etcd prefix, the older must get it, so the newer waits for its turn.
    fn has_older_new_instance_on_same_etcd(&self, karmada: &Karmada) -> bool {
        let Some(etcd) = validation::external_etcd(&karmada.spec) else { return false };
        let shares_etcd = |other: &Karmada| {
            let other_etcd = validation::external_etcd(&other.spec);
            other_etcd.is_some_and(|other_etcd| other_etcd.endpoints.iter().any(|url| etcd.endpoints.contains(url)))
        };
        let creation_order = |instance: &Karmada| (instance.metadata.creation_timestamp.clone(), Key::of(instance));
        let is_older = |other: &Karmada| creation_order(other) < creation_order(karmada);
        awaits_first_reconcile(karmada)
            && self
                .karmadas
                .all()
                .iter()
                .any(|other| awaits_first_reconcile(other) && shares_etcd(other) && is_older(other))
    }

    async fn with_finalizer(&self, karmada: &Karmada) -> Result<Karmada, ReconcileError> {
        let mut new = karmada.clone();
        new.metadata.add_finalizer(FINALIZER);
        if !hosts::is_installed(karmada) {
            let secret = hosts::wanted_secret(karmada);
            new.metadata.set_annotation(HOST_SECRET, (!secret.is_empty()).then_some(secret));
        }
        Ok(self.karmadas.update(&self.connection, Part::Main, karmada, new).await?)
    }

    fn status(
        &self,
        karmada: &Karmada,
        outcome: &Result<(ControlPlane, ControlPlaneStatus), ReconcileError>,
    ) -> KarmadaStatus {
        let mut status = karmada.status.clone().unwrap_or_default();
        let ready = match outcome {
            Err(error @ ReconcileError::Invalid(_)) => self.warn(karmada, READY, INVALID, &error.to_string()),
            Err(error) => self.warn(karmada, READY, "Failed", &error.to_string()),
            Ok((ControlPlane { identity, manager, .. }, progress)) => {
                let namespace = identity.namespace.clone();
                let name = identity.object(ADMIN);
                status.secret_ref = Some(SecretReference { namespace, name });
                status.api_server_service = Some(ServiceReference { name: identity.object(API.suffix) });
                status.kubernetes_version = progress.kubernetes_version.clone().unwrap_or(status.kubernetes_version);
                match &progress.awaited {
                    Some(wait_reason) => {
                        Condition::new(READY, false, "Progressing", format!("waiting for {wait_reason}"))
                    }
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
        [ready, supported].into_iter().for_each(|condition| set_condition(&mut status, karmada, condition));
        status
    }

    /// Sends the event, and returns the false condition that says the same.
    fn warn(&self, karmada: &Karmada, condition: &str, reason: &str, message: &str) -> Condition {
        self.events.record(Severity::Warning, &karmada.object_ref(&()), reason, message);
        Condition::new(condition, false, reason, message)
    }

    async fn write_status(&self, karmada: &Karmada, status: KarmadaStatus) -> Result<(), ReconcileError> {
        let was_ready = karmada.status.as_ref().is_some_and(|old| old.conditions.is_true(READY));
        let has_become_ready = status.conditions.is_true(READY) && !was_ready;
        let new = Karmada { status: Some(status), ..karmada.clone() };
        self.karmadas.update(&self.connection, Part::Status, karmada, new).await?;
        if has_become_ready {
            self.events.record(Severity::Headline, &karmada.object_ref(&()), "Completed", "every component is ready");
        }
        Ok(())
    }

    /// Whether the objects with this instance's names were all kept from an earlier resource, and so must not be
    /// deleted. The resource may have been deleted before its first reconcile, so its status alone doesn't tell.
    async fn has_created_nothing(host: &Host, karmada: &Karmada, identity: &Identity) -> Result<bool, ReconcileError> {
        let status = karmada.status.clone().unwrap_or_default();
        if status.secret_ref.is_some() {
            return Ok(false);
        }
        let root_secret = read_secret(host, &identity.namespace, &identity.object(ROOT_SECRET)).await?;
        let created =
            root_secret.and_then(|secret| secret["metadata"]["creationTimestamp"].as_str()?.parse::<Timestamp>().ok());
        let is_inherited =
            created.zip(karmada.metadata.creation_timestamp.as_ref()).is_some_and(|(created, own)| created < own.0);
        Ok(is_inherited || status.conditions.get(READY).is_some_and(|ready| ready.reason == INVALID))
    }

    async fn remove(
        &self,
        karmada: &Karmada,
        identity: &Identity,
        leading_since: Timestamp,
    ) -> Result<RequeueAfter, ReconcileError> {
        let metadata = &karmada.metadata;
        if !metadata.has_finalizer(FINALIZER) {
            return Ok(None);
        }
        let is_orphaning =
            metadata.label(DISABLE_CASCADING_DELETION) == Some("true") || metadata.has_finalizer("orphan");
        if !is_orphaning {
            let age = metadata
                .deletion_timestamp
                .as_ref()
                .map(|since| Timestamp::now().duration_since(since.0.max(leading_since)));
            let is_overdue = age.is_some_and(|age| age.unsigned_abs() > REMOVAL_TIMEOUT);
            let awaited = match self.remove_objects(karmada, identity, is_overdue).await {
                // Another cluster, or the Secret that leads to it, may be gone for good.
                Err(ReconcileError::Invalid(_)) if !hosts::is_installed(karmada) => None,
                Err(error) if !hosts::recorded_secret(karmada).is_empty() => {
                    Some(WaitReason::new("the host", error.to_string()))
                }
                outcome => outcome?,
            };
            match awaited {
                None => {}
                Some(wait_reason) if is_overdue => {
                    self.warn(karmada, READY, "RemovalIncomplete", &format!("gave up waiting for {wait_reason}"));
                }
                Some(wait_reason) => {
                    let mut status = karmada.status.clone().unwrap_or_default();
                    set_condition(
                        &mut status,
                        karmada,
                        Condition::new(READY, false, "Deleting", format!("waiting for {wait_reason}")),
                    );
                    return self.write_status(karmada, status).await.map(|()| Some(POLL_PERIOD));
                }
            }
        }
        let mut released = karmada.clone();
        released.metadata.remove_finalizer(FINALIZER);
        self.karmadas.update(&self.connection, Part::Main, karmada, released).await?;
        Ok(None)
    }

    /// Returns what the removal still waits for. One that is overdue deletes the objects without that.
    async fn remove_objects(
        &self,
        karmada: &Karmada,
        identity: &Identity,
        is_overdue: bool,
    ) -> Result<Option<WaitReason>, ReconcileError> {
        let host = self.hosts.of(karmada).await?;
        if Self::has_created_nothing(&host, karmada, identity).await? {
            return Ok(None);
        }
        let data =
            if karmada.metadata.annotation(KEEP_DATA) == Some("true") { DataPolicy::Keep } else { DataPolicy::Purge };
        let awaited = match host.remove(identity, data).await {
            // The host may refuse for good, as when Pod Security admission forbids the eraser pod.
            Err(error) if !error.is_transient() => Some(WaitReason::new("the host's consent", error.to_string())),
            outcome => outcome?,
        };
        if awaited.is_some() && is_overdue && data == DataPolicy::Purge {
            host.remove(identity, DataPolicy::PurgeObjects).await?;
        }
        Ok(awaited)
    }
}

fn awaits_first_reconcile(karmada: &Karmada) -> bool {
    !has_ready_condition(karmada) && !karmada.metadata.is_deleting() && karmada.spec.suspend != Some(true)
}

fn has_ready_condition(karmada: &Karmada) -> bool {
    karmada.status.as_ref().is_some_and(|status| status.conditions.get(READY).is_some())
}

fn set_condition(status: &mut KarmadaStatus, karmada: &Karmada, condition: Condition) {
    let observed_generation = karmada.metadata.generation;
    status.observed_generation = observed_generation.unwrap_or_default();
    status.conditions.set(Condition { observed_generation, ..condition }, Time::from(Timestamp::now()));
}
