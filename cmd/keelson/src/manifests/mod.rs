//! `keelson manifests`.

mod admission;
mod operator;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// The admission webhook configurations, with blank CA bundles
    Admission(admission::Args),
    /// The operator's CRD, rights and Deployment
    Operator(operator::Args),
}

pub(crate) fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Admission(args) => admission::run(&args),
        Command::Operator(args) => operator::run(&args),
    }
}
