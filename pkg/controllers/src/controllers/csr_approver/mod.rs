//! Approves the agents' CertificateSigningRequests, and maintains the RBAC of the agents that it has approved.
//!
//! ```text
//! registration ──▶ Cluster, which holds the name ──▶ namespace, Secrets, Lease ──▶ roles ──▶ approval
//! ```
//!
//! The approval is the last write, so a request stays pending until all that its agent needs is there.

mod access;

use std::{fmt, sync::Arc};

use k8s_openapi::api::{
    certificates::v1::{CertificateSigningRequest, CertificateSigningRequestCondition},
    core::v1::Secret,
};
use keelson_api::cluster::Cluster;
use keelson_core::{
    cluster::registration::{
        self,
        approval::{self, AgentCsr, Denial, HubRecords},
    },
    object::meta::MetaExt,
};
use keelson_runtime::{
    Key,
    api::{Api, Part},
    cache::{Indexed, Store},
    controller::{Controller, Requeue, Watches},
    queue::Priority,
};
use keelson_state::HubState;
use kube::api::{Patch, PatchParams};
use serde_json::json;

use crate::{
    Controller as OptionalController, Options,
    error::ReconcileError,
    wiring::{Context, ManagedController},
};

/// With more workers, two requests could both be granted the same name, cluster ID or Secret.
const WORKERS: usize = 1;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Task {
    Review(Key),
    Provision(Key),
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Review(request) => write!(f, "CertificateSigningRequest {request}"),
            Self::Provision(cluster) => write!(f, "Cluster {cluster}"),
        }
    }
}

pub(super) struct CsrApprover {
    hub: Arc<HubState>,
    requests: Store<CertificateSigningRequest>,
}

impl ManagedController for CsrApprover {
    fn is_enabled(options: &Options) -> bool {
        options.runs(OptionalController::AgentCsrApproving)
    }

    async fn build(context: &Context) -> Self {
        Self { hub: context.hub.clone(), requests: context.watch_small_kind().await }
    }
}

impl Controller for CsrApprover {
    type Key = Task;
    type Error = ReconcileError;

    fn name(&self) -> &str {
        "agentCsrApproving"
    }

    fn workers(&self) -> usize {
        WORKERS
    }

    fn watch(self: &Arc<Self>, watches: &mut Watches<Self>) {
        watches.objects(&self.requests, |_, queue, change| {
            if change.new.is_some_and(approval::is_pending) {
                queue.add(Task::Review(change.key.clone()), change.priority);
            }
        });
        watches.objects(&self.hub.clusters, |_, queue, change| {
            let is_new =
                change.is(|old, new| old.metadata.uid != new.metadata.uid || !registration::has_managed_rbac(old));
            if is_new && change.new.is_some_and(registration::has_managed_rbac) {
                queue.add(Task::Provision(change.key.clone()), Priority::Backlog);
            }
        });
        // A Role goes with its namespace, so a namespace that has been made again needs its Role again.
        watches.changes(&self.hub.namespaces, |_, queue, change| {
            if let (None, Some(cluster)) = (change.old, keelson_core::object::names::cluster_of(change.key.name())) {
                queue.add(Task::Provision(Key::new("", cluster)), Priority::Backlog);
            }
        });
    }

    async fn reconcile(&self, task: &Task) -> Result<Requeue, ReconcileError> {
        match task {
            Task::Review(key) => self.review(key).await?,
            Task::Provision(key) => {
                let cluster = self.hub.clusters.get(key);
                if let Some(cluster) =
                    cluster.filter(|cluster| registration::has_managed_rbac(cluster) && !cluster.metadata.is_deleting())
                {
                    access::provision(&self.hub, &cluster).await?;
                }
            }
        }
        Ok(Requeue::Never)
    }
}

impl CsrApprover {
    async fn review(&self, key: &Key) -> Result<(), ReconcileError> {
        let Some(csr) = self.requests.get(key).filter(|csr| approval::is_pending(csr)) else { return Ok(()) };
        let decision = match approval::review(&csr) {
            None => return Ok(()),
            Some(Ok(agent_csr)) => self.check_and_register(&agent_csr).await?.map(|()| agent_csr),
            Some(Err(denial)) => Err(denial),
        };
        let (type_, reason, message) = match decision {
            Ok(AgentCsr::Register(name, _)) => ("Approved", "AgentRegistered", format!("{name} has registered")),
            Ok(AgentCsr::Renew(name)) => ("Approved", "AgentRenewed", format!("the agent of {name} asked for itself")),
            Err(denial) => ("Denied", "AgentRefused", denial.to_string()),
        };
        let mut conditions = csr.status.as_ref().and_then(|status| status.conditions.clone()).unwrap_or_default();
        conditions.push(CertificateSigningRequestCondition {
            type_: type_.into(),
            status: "True".into(),
            reason: Some(reason.into()),
            message: Some(message.clone()),
            ..Default::default()
        });
        // The resourceVersion ties the decision to the request that was reviewed, and not to a later one of the same
        // name.
        let version = &csr.metadata.resource_version;
        let patch =
            Patch::Merge(json!({"metadata": {"resourceVersion": version}, "status": {"conditions": conditions}}));
        let api = kube::Api::<CertificateSigningRequest>::all(self.hub.connection.client());
        match api.patch_approval(key.name(), &PatchParams::default(), &patch).await {
            Ok(_) => tracing::info!(request = key.name(), requester = csr.spec.username, "{type_}: {message}"),
            // The request has changed or been deleted, and the watch will report that.
            Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => {}
            Err(error) => return Err(ReconcileError::PatchApproval(error)),
        }
        Ok(())
    }

    /// Checks a request against the hub's current objects. For a registration that passes, it also writes the Cluster
    /// and provisions its agent.
    async fn check_and_register(&self, agent_csr: &AgentCsr) -> Result<Result<(), Denial>, ReconcileError> {
        let clusters = &self.hub.clusters;
        let name = agent_csr.name().as_str();
        let existing = clusters.fetch(&Key::new("", name)).await?;
        let mut secrets = Vec::new();
        if existing.is_none() {
            let api = Api::of::<Secret>(&self.hub.connection);
            for reference in registration::secrets(name) {
                if let Some(secret) = api.get(&Key::new(&reference.namespace, &reference.name)).await? {
                    secrets.push(secret.parse::<Secret>()?.metadata);
                }
            }
        }
        let all = clusters.all();
        let others: Vec<&Cluster> =
            all.iter().map(Arc::as_ref).filter(|other| other.metadata.name.as_deref() != Some(name)).collect();
        let decision = agent_csr.check(&HubRecords { existing: existing.as_ref(), others: &others, secrets: &secrets });

        if let (Ok(()), AgentCsr::Register(_, joining)) = (&decision, agent_csr) {
            let desired = joining.cluster(name, existing.as_ref());
            let cluster = match &existing {
                Some(old) => clusters.update(Part::Main, old, &desired).await?.unwrap_or_else(|| desired.into()),
                None => clusters.create(&Key::new("", name), &desired).await?,
            };
            access::provision(&self.hub, &cluster).await?;
        }
        Ok(decision)
    }
}
