#[derive(clap::Args)]
pub(crate) struct InitArgs {}

pub(crate) async fn init(_: InitArgs, _: tokio_util::sync::CancellationToken) -> anyhow::Result<()> {
    anyhow::bail!("not built yet")
}

#[derive(clap::Args)]
pub(crate) struct DeinitArgs {}

pub(crate) async fn deinit(_: DeinitArgs, _: tokio_util::sync::CancellationToken) -> anyhow::Result<()> {
    anyhow::bail!("not built yet")
}
