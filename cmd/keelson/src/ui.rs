//! `keelson ui`.

use std::io::ErrorKind;

use keelson_cli::output;
use keelson_web::{LocalOptions, StartError, WebView};
use tokio_util::sync::CancellationToken;

use crate::{state_folder, target};

/// A fixed port lets an open page find the view again after a restart.
const DEFAULT_PORT: u16 = 8765;

#[derive(clap::Args)]
#[command(after_help = "\
It listens on loopback, and has your own rights on the hub. Whoever has the address that it prints can use them.

Examples:
  keelson ui
  keelson ui -n shop --no-open")]
pub(crate) struct Args {
    /// Only print the address, and start no browser
    #[arg(long)]
    no_open: bool,
    /// The port, or 0 for any [default: 8765, or any if that is taken]
    #[arg(long, value_name = "PORT")]
    port: Option<u16>,
    #[command(flatten)]
    target: target::Args,
}

pub(crate) async fn run(args: Args, shutdown: CancellationToken) -> anyhow::Result<()> {
    shutdown.run_until_cancelled(serve(args)).await.unwrap_or(Ok(()))
}

async fn serve(args: Args) -> anyhow::Result<()> {
    let session = args.target.open().await?;
    session.hub.require_hub()?;
    let key_file = state_folder().map(|folder| folder.join("ui.key"));
    let mut options = LocalOptions { port: args.port.unwrap_or(DEFAULT_PORT), key_file };
    let view = loop {
        match WebView::local(session.config.clone(), &options).await {
            Err(StartError::Listen { source, .. })
                if source.kind() == ErrorKind::AddrInUse && args.port.is_none() && options.port != 0 =>
            {
                options.port = 0;
            }
            Err(error @ StartError::SessionKey(_)) if options.key_file.take().is_some() => {
                output::warning(&format!("{error}; after a restart, you will have to open the new address"));
            }
            view => break view?,
        }
    };
    let namespace = args.target.namespace.as_deref().unwrap_or_default();
    output::line(&view.sign_in_url(namespace))?;
    output::note("open that address in a browser on this machine; Ctrl-C stops the view");
    if !args.no_open
        && let Err(error) = view.single_use_url(namespace).and_then(open::that_detached)
    {
        output::warning(&format!("cannot start a browser: {error}"));
    }
    match view.serve().await {}
}
