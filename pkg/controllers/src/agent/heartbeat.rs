//! The Lease on the hub by which the manager knows that the agent is alive.

use k8s_openapi::{
    api::coordination::v1::Lease,
    apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta},
};
use keelson_api::{cluster::Cluster, keys::namespace};
use keelson_runtime::{
    Key,
    api::{self, Api, Part},
};
use kube::{Resource, ResourceExt};
use tokio::time::sleep;

use super::{AgentContext, BACKOFF};

enum Renewal {
    /// The Lease was renewed. This is its new resourceVersion, if that is a number.
    Written(Option<u64>),
    /// The Lease is gone, or older than our last write.
    Lost,
}

/// Renews the Lease periodically. Returns a reason when the hub has lost a renewal, as happens when it is restored from
/// a backup.
pub(super) async fn run(context: &AgentContext, cluster: &Cluster) -> String {
    let period = context.options.lease_duration.mul_f64(context.options.lease_renew_fraction);
    let mut written = None;
    let mut failures = 0_u32;
    loop {
        match renew(context, cluster, written).await {
            Ok(Renewal::Lost) => return "the hub has lost the Lease's last renewal".into(),
            Ok(Renewal::Written(version)) => {
                written = version;
                failures = 0;
            }
            Err(error) => {
                failures = failures.saturating_add(1);
                if failures.is_power_of_two() && !error.is_conflict() {
                    tracing::warn!(failures, "cannot renew the Cluster's Lease: {error}");
                }
            }
        }
        sleep(if failures == 0 { period } else { BACKOFF.after(failures).min(period) }).await;
    }
}

async fn renew(context: &AgentContext, cluster: &Cluster, written: Option<u64>) -> Result<Renewal, api::Error> {
    let api = Api::of::<Lease>(&context.hub);
    let name = &context.options.cluster_name;
    let key = Key::new(namespace::CLUSTER, name);
    let version = |lease: &Lease| lease.resource_version()?.parse::<u64>().ok();
    let stored: Option<Lease> = api.get(&key).await?.map(|lease| lease.parse()).transpose()?;
    if stored.as_ref().and_then(version) < written {
        return Ok(Renewal::Lost);
    }
    let is_stored = stored.is_some();
    let fresh = || Lease { metadata: ObjectMeta { name: Some(name.clone()), ..Default::default() }, spec: None };
    let mut lease = stored.unwrap_or_else(fresh);
    lease.metadata.owner_references = cluster.owner_ref(&()).map(|owner| vec![owner]);
    let spec = lease.spec.get_or_insert_default();
    spec.holder_identity = Some(name.clone());
    spec.lease_duration_seconds = Some(context.options.lease_duration.as_secs().try_into().unwrap_or(i32::MAX));
    spec.renew_time = Some(MicroTime(jiff::Timestamp::now()));
    let answer = if is_stored {
        api.replace(&key, Part::Main, &lease).await?
    } else {
        api.create(key.namespace(), &lease).await?
    };
    Ok(Renewal::Written(version(&answer.parse()?)))
}
