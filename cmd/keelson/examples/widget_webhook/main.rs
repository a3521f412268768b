//! An interpreter webhook for a custom kind, with all eight operations.
//!
//! ```text
//! cargo run --example widget_webhook -- --cert tls.crt --key tls.key
//! ```
//!
//! Behind a Service, the certificate must be for `<name>.<namespace>.svc`.

mod handler;
mod server;

use std::{fs, net::SocketAddr, path::PathBuf};

use anyhow::Context;
use clap::Parser;
use tokio::net::TcpListener;

/// Tells the control plane what a Widget means.
#[derive(Parser)]
#[command(name = "widget_webhook")]
struct Args {
    /// Where to listen.
    #[arg(long, default_value = "127.0.0.1:8443")]
    address: SocketAddr,
    /// The certificate chain, in PEM.
    #[arg(long)]
    cert: PathBuf,
    /// Its private key, in PEM.
    #[arg(long)]
    key: PathBuf,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let Args { address, cert, key } = Args::parse();
    let read = |path: &PathBuf| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    let tls = server::acceptor(&read(&cert)?, &read(&key)?)?;
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    println!("listening on https://{}", listener.local_addr()?);
    match server::serve(listener, tls).await? {}
}
