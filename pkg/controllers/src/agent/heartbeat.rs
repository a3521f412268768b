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

enum Beat {
    /// With the resourceVersion, if that is a number.
    Written(Option<u64>),
    /// The Lease is gone, or older than our last write.
    Forgotten,
}

/// Returns when the hub has forgotten a renewal, as a restored one has.
pub(super) async fn run(post: &AgentContext, cluster: &Cluster) -> String {
    let period = post.options.lease_duration.mul_f64(post.options.lease_renew_fraction);
    let (mut written, mut failures) = (None, 0_u32);
    loop {
        match renew(post, cluster, written).await {
            Ok(Beat::Forgotten) => return "the hub has lost the Lease's last renewal".into(),
            Ok(Beat::Written(version)) => (written, failures) = (version, 0),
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

async fn renew(post: &AgentContext, cluster: &Cluster, written: Option<u64>) -> Result<Beat, api::Error> {
    let (api, name) = (Api::of::<Lease>(&post.hub), &post.options.cluster_name);
    let key = Key::new(namespace::CLUSTER, name);
    let version = |lease: &Lease| lease.resource_version()?.parse::<u64>().ok();
    let stored: Option<Lease> = api.get(&key).await?.map(|lease| lease.parse()).transpose()?;
    if stored.as_ref().and_then(version) < written {
        return Ok(Beat::Forgotten);
    }
    let is_stored = stored.is_some();
    let fresh = || Lease { metadata: ObjectMeta { name: Some(name.clone()), ..Default::default() }, spec: None };
    let mut lease = stored.unwrap_or_else(fresh);
    lease.metadata.owner_references = cluster.owner_ref(&()).map(|owner| vec![owner]);
    let spec = lease.spec.get_or_insert_default();
    spec.holder_identity = Some(name.clone());
    spec.lease_duration_seconds = Some(post.options.lease_duration.as_secs().try_into().unwrap_or(i32::MAX));
    spec.renew_time = Some(MicroTime(jiff::Timestamp::now()));
    let answer = match is_stored {
        true => api.replace(&key, Part::Main, &lease).await?,
        false => api.create(key.namespace(), &lease).await?,
    };
    Ok(Beat::Written(version(&answer.parse()?)))
}
