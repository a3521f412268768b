//! `keelson up`: a local hub and members, with the manager running in this process.

mod apis;
pub(crate) mod outage;
mod progress;
mod welcome;

use std::{net::Ipv4Addr, path::PathBuf, pin::pin, sync::Arc, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use keelson_api::cluster::{Cluster, READY};
use keelson_cli::output;
use keelson_controllers::{ApiOptions, Options};
use keelson_membership::JoinRequest;
use keelson_sandbox::Sandbox;
use keelson_web::{LocalOptions, WebView};
use kube::{Api, ResourceExt};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use self::progress::Steps;
use crate::manager;

/// The flags that the user's own follow, and so override. The folder's lock already keeps a second manager away.
const MANAGER_FLAGS: [&str; 7] = [
    "--leader-elect=false",
    "--metrics-bind-address=0",
    "--health-probe-bind-address=0",
    "--duplicated-status=slowest",
    "--cluster-status-update-frequency=2s",
    "--cluster-success-threshold=2s",
    "--cluster-failure-threshold=6s",
];
const READY_TIMEOUT: Duration = Duration::from_secs(120);
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// How many member clusters to run, from 1 to 10. Each takes about 400 MB of memory
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=10))]
    members: u8,

    /// Where the clusters' data, keys and logs are kept [default: ~/.local/state/keelson/sandbox, or the like under
    /// $XDG_STATE_HOME]
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,

    /// Discard the clusters that earlier starts left in the folder
    #[arg(long)]
    fresh: bool,

    /// Flags for the manager, such as --feature-gates=Failover=true
    #[arg(last = true, value_name = "MANAGER FLAGS")]
    manager_flags: Vec<String>,
}

pub(crate) async fn run(args: Args, shutdown: CancellationToken) -> anyhow::Result<()> {
    let manager =
        manager::Args::from_flags(MANAGER_FLAGS.into_iter().chain(args.manager_flags.iter().map(String::as_str)))?;
    ensure!(
        !manager.names_hub(),
        "the manager runs on the sandbox's hub, so it takes no kubeconfig, context or --master"
    );
    let manager_options = manager.options()?;
    let has_own_api_address =
        args.manager_flags.iter().any(|flag| flag.replace('_', "-").starts_with("--api-bind-address"));
    manager.warnings().iter().for_each(|warning| output::warning(warning));
    let steps = Arc::new(Steps::new());
    let mut options = keelson_sandbox::Options::new(args.dir.map_or_else(default_folder, Ok)?);
    options.members = args.members.into();
    options.fresh = args.fresh;
    options.defer_hub_controllers = true;
    options.progress = Arc::new({
        let steps = steps.clone();
        move |progress| steps.report(&progress)
    });
    let Some(sandbox) = shutdown.run_until_cancelled(Sandbox::start(options)).await.transpose()? else { return Ok(()) };

    let outcome = tokio::select! {
        // A server's death is reported first, because it explains the errors that follow from it.
        biased;
        error = sandbox.failure() => Err(error.into()),
        error = sandbox.serve_outages() => Err(error.into()),
        outcome = run_fleet(&sandbox, &manager, manager_options, has_own_api_address, &steps, &shutdown) => outcome,
    };
    steps.begin("Stopping the clusters");
    let folder = sandbox.folder().to_owned();
    sandbox.shutdown().await;
    steps.finish();
    outcome.inspect(|()| steps.note(&format!("Stopped. The next start carries on from {}", folder.display())))
}

fn default_folder() -> anyhow::Result<PathBuf> {
    Ok(crate::state_folder().context("there is no home folder to keep the clusters in; pass --dir")?.join("sandbox"))
}

/// Turns running clusters into a fleet, and manages it until `shutdown`.
async fn run_fleet(
    sandbox: &Sandbox,
    flags: &manager::Args,
    mut options: Options,
    has_own_api_address: bool,
    steps: &Steps,
    shutdown: &CancellationToken,
) -> anyhow::Result<()> {
    let log = sandbox.logs().join("manager.log");
    crate::logging::to_file(&log)?;
    let Some(()) = shutdown.run_until_cancelled(join_members(sandbox, steps)).await.transpose()? else { return Ok(()) };

    steps.begin("Starting the manager");
    if !has_own_api_address {
        options.api = Some(ApiOptions::new((Ipv4Addr::LOCALHOST, sandbox.port_for("manager-api")?).into()));
    }
    let endpoint = apis::endpoint(&options);
    let mut manager = pin!(manager::serve(flags, sandbox.hub().config().clone(), options, shutdown.clone()));
    let announce = async {
        let other_clusters = until_members_are_ready(sandbox).await?;
        if let Some(endpoint) = &endpoint {
            steps.begin("Opening the way to the members through the hub");
            apis::register(sandbox, endpoint).await?;
        }
        let options = LocalOptions { port: sandbox.port_for("ui")?, key_file: Some(sandbox.folder().join("ui.key")) };
        let view = WebView::local(sandbox.hub().config().clone(), &options).await?;
        steps.finish();
        welcome::print(sandbox, &other_clusters, endpoint.is_some(), &view.sign_in_url(""))?;
        match view.serve().await {}
    };
    tokio::select! {
        biased;
        () = shutdown.cancelled() => {}
        ended = &mut manager => {
            let cause = ended.err().unwrap_or_else(|| anyhow!("it gave no reason"));
            return Err(cause.context(format!("the manager stopped (its log is {})", log.display())));
        }
        failed = announce => return failed,
    }
    steps.begin("Stopping the manager");
    // The manager is safe to abandon at any write, and the clusters must stop either way.
    tokio::time::timeout(STOP_TIMEOUT, manager).await.unwrap_or(Ok(())).context("the manager failed while stopping")
}

async fn join_members(sandbox: &Sandbox, steps: &Steps) -> anyhow::Result<()> {
    let hub = sandbox.hub();
    steps.begin("Installing Keelson's API on the hub");
    apis::unregister(sandbox).await?;
    keelson_controllers::install_crds(hub.config()).await.context("cannot install the CRDs on the hub")?;
    hub.start_controllers().await?;
    for member in sandbox.members() {
        steps.begin(&format!("Joining {}", member.name()));
        keelson_membership::join(hub.config(), member.config(), &JoinRequest::new(member.name().parse()?))
            .await
            .with_context(|| format!("cannot join {}", member.name()))?;
    }
    Ok(())
}

/// Returns the names of the hub's other Clusters, such as those of an earlier start with more members.
async fn until_members_are_ready(sandbox: &Sandbox) -> anyhow::Result<Vec<String>> {
    let api = Api::<Cluster>::all(sandbox.hub().client()?);
    let deadline = Instant::now() + READY_TIMEOUT;
    loop {
        let clusters = api.list(&Default::default()).await.context("cannot list the hub's Clusters")?;
        let ready = |name: &str| {
            let cluster = clusters.iter().find(|cluster| cluster.name_any() == name)?;
            cluster.status.as_ref()?.conditions.get(READY)
        };
        let members = || sandbox.members().iter().map(|member| member.name());
        let Some(unready) = members().find(|name| !ready(name).is_some_and(|condition| condition.is_true())) else {
            let names = clusters.iter().map(ResourceExt::name_any);
            return Ok(names.filter(|name| members().all(|member| member != name)).collect());
        };
        if Instant::now() > deadline {
            let reason = ready(unready).map_or("the manager has not reported on it", |condition| &condition.message);
            let waited = READY_TIMEOUT.as_secs();
            let logs = sandbox.logs();
            bail!("{unready} is not Ready after {waited} s: {reason}; the logs are in {}", logs.display());
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
