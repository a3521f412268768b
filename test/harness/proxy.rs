//! An HTTP proxy on loopback that tunnels to one server, and can be cut.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional},
    net::{TcpListener, TcpStream},
    task::JoinHandle,
};
use tokio_util::sync::CancellationToken;

use super::{Server, block_on, wait::RUNTIME};

pub(crate) struct Proxy {
    pub(crate) url: String,
    /// Cancelled while the proxy is cut.
    line: Arc<Mutex<CancellationToken>>,
    task: JoinHandle<()>,
}

impl Proxy {
    /// Starts a proxy that answers 407 to a CONNECT without all of the `required` header lines, given in lower case.
    pub(crate) fn to(server: &Server, required: &'static [&'static str]) -> Self {
        let target = server.cluster.config().cluster_url.authority().unwrap().to_string();
        let listener = block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let line = Arc::<Mutex<CancellationToken>>::default();
        let current = line.clone();
        let task = RUNTIME.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(current.lock().clone().run_until_cancelled_owned(tunnel(
                    client,
                    target.clone(),
                    required,
                )));
            }
        });
        Self { url, line, task }
    }

    /// Drops every connection, now and until [`reconnect`](Self::mend).
    pub(crate) fn cut(&self) {
        self.line.lock().cancel();
    }

    pub(crate) fn reconnect(&self) {
        *self.line.lock() = CancellationToken::new();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
        self.cut();
    }
}

async fn tunnel(client: TcpStream, target: String, required: &[&str]) -> std::io::Result<()> {
    let mut client = BufReader::new(client);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") && client.read_line(&mut head).await? > 0 {}
    let has = |wanted: &&str| head.lines().any(|line| line.to_lowercase() == *wanted);
    if !head.starts_with(&format!("CONNECT {target} ")) || !required.iter().all(has) {
        return client.write_all(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n").await;
    }
    let mut server = TcpStream::connect(&target).await?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    copy_bidirectional(&mut client, &mut server).await.map(drop)
}
