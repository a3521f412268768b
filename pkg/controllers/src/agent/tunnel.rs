//! Runs the agent's tunnel, and reports it in the Cluster's condition `TunnelConnected`.

use std::{convert::Infallible, sync::Arc, time::Duration};

use keelson_api::{
    cluster::{Cluster, TUNNEL_CONNECTED},
    meta::{Condition, Time},
};
use keelson_apiserver::tunnel::{AgentTunnel, Answerer, TunnelMode, TunnelState};
use keelson_core::access::impersonation::{account_namespace, tunnel_reason};
use keelson_members::{Members, question};
use keelson_runtime::{
    Key,
    api::{self, Part},
    cache::{Indexed, Store},
};
use tokio::{
    sync::watch,
    time::{Instant, timeout},
};

use super::AgentContext;

/// A tunnel is reported as down only after this long, so that a restart of the manager makes no agent write.
const OUTAGE_GRACE: Duration = Duration::from_secs(40);
const RECHECK_PERIOD: Duration = Duration::from_secs(1);

pub(super) async fn run(
    context: &AgentContext,
    cluster: &Cluster,
    clusters: &Store<Cluster>,
    members: Arc<Members>,
) -> Infallible {
    let mode = context.options.tunnel;
    let tunnel = AgentTunnel {
        hub: context.hub.clone(),
        member: context.member.clone(),
        member_config: context.member_config.clone(),
        cluster: context.options.cluster_name.clone(),
        account_namespace: account_namespace(cluster).into(),
        mode,
        answerer: answerer(members, context.options.cluster_name.clone()),
    };
    let (publish, mut states) = watch::channel(None);
    let reporting = async {
        let mut down_since = None;
        let mut is_failing = false;
        loop {
            let _ = timeout(RECHECK_PERIOD, states.changed()).await;
            let Some(state) = states.borrow_and_update().clone() else { continue };
            down_since = matches!(state, TunnelState::Down { .. }).then(|| down_since.unwrap_or_else(Instant::now));
            if !context.options.reports_cluster || down_since.is_some_and(|since| since.elapsed() < OUTAGE_GRACE) {
                continue;
            }
            let outcome = report(clusters, &Key::of(cluster), condition(&state, mode)).await;
            if let Some(error) = outcome.as_ref().err().filter(|error| !is_failing && !error.is_conflict()) {
                tracing::warn!("cannot report the tunnel's state: {error}");
            }
            is_failing = outcome.is_err();
        }
    };
    tokio::select! { never = tunnel.run(&publish) => never, never = reporting => never }
}

fn answerer(members: Arc<Members>, cluster: String) -> Answerer {
    Arc::new(move |topic, asked| {
        let member = members.get(&cluster);
        Box::pin(async move { question::answer_json(&*member.ok_or("its agent is starting")?, &topic, &asked).await })
    })
}

/// `None` for a hub that offers no tunnels.
fn condition(state: &TunnelState, mode: TunnelMode) -> Option<Condition> {
    let (is_connected, reason, message) = match (state, mode) {
        (TunnelState::NotOffered, _) => return None,
        (TunnelState::Disabled, _) | (_, TunnelMode::Off) => {
            (false, tunnel_reason::DISABLED, "its agent opens no tunnel, with --tunnel=off".into())
        }
        (TunnelState::Connected, TunnelMode::ReadOnly) => {
            (true, tunnel_reason::READ_ONLY, "its agent's tunnel is open, for reading only".into())
        }
        (TunnelState::Connected, _) => (true, tunnel_reason::CONNECTED, "its agent's tunnel is open".into()),
        (TunnelState::Down { cause }, _) => {
            let reason =
                if mode == TunnelMode::ReadOnly { tunnel_reason::READ_ONLY } else { tunnel_reason::DISCONNECTED };
            (false, reason, format!("its agent's tunnel is down: {cause}"))
        }
    };
    Some(Condition::new(TUNNEL_CONNECTED, is_connected, reason, message))
}

async fn report(clusters: &Store<Cluster>, key: &Key, condition: Option<Condition>) -> Result<(), api::Error> {
    let Some(old) = clusters.get(key) else { return Ok(()) };
    let old_conditions = old.status.as_ref().map(|status| status.conditions.clone()).unwrap_or_default();
    let mut conditions = old_conditions.clone();
    match condition {
        Some(condition) => conditions.set_unless_equivalent(condition, Time::now()),
        None => conditions.remove(TUNNEL_CONNECTED),
    }
    if conditions != old_conditions {
        let mut new = Cluster::clone(&old);
        new.status.get_or_insert_default().conditions = conditions;
        clusters.replace(key, Part::Status, &new).await?;
    }
    Ok(())
}
