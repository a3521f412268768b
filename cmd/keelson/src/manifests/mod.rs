//! `keelson manifests`.

mod admission;
pub(crate) mod api;
mod operator;

use keelson_cli::output;
use keelson_core::access::tenants;
use keelson_install::to_yaml;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// The admission webhook configurations, with blank CA bundles
    Admission(admission::Args),
    /// The aggregated APIs' Service, RBAC and APIServices, with blank CA bundles
    Api(api::Args),
    /// The operator's CRD, rights and Deployment
    Operator(operator::Args),
    /// The roles for tenants and approvers, for a manager that may not install them itself
    Tenants,
}

pub(crate) async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Admission(args) => admission::run(&args),
        Command::Api(args) => api::run(&args).await,
        Command::Operator(args) => operator::run(&args),
        Command::Tenants => output::line(to_yaml(&tenants::objects()).trim_end()),
    }
}
