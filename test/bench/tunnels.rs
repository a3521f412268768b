//! What an agent's idle tunnel costs the manager.

use std::{convert::Infallible, time::Duration};

use bytes::Bytes;
use http::{Request, Response, StatusCode, header};
use http_body_util::Empty;
use hyper::{server::conn::http2, service::service_fn};
use hyper_util::rt::TokioExecutor;
use keelson_core::access::apis::tunnel_path;
use keelson_runtime::client::{Connection, Fence};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Args,
    fake_agents::{FakeAgents, PATIENT},
    harness::*,
    report::{Table, mib, percent, until_count},
    testbed::Testbed,
};

const NOTE: &str = "\
The driver opens each tunnel through the hub's API server as an agent does, and answers its pings. Memory is read after
the first round of pings.";

pub(crate) fn run(args: &Args) -> Table {
    let mut table = Table::new(format!("tunnels: {} idle ones", args.tunnels), &["Value"], NOTE);
    let (testbed, _) = Testbed::with_aggregated_apis(args, 0, PATIENT);
    let manager = &testbed.manager;
    let names = FakeAgents::register(&testbed.hub, args.tunnels).names;
    manager.settle();
    let before = manager.usage().rss();
    let hub = block_on(async { Connection::new(testbed.hub.cluster.config(), None, Fence::open()) }).unwrap();
    let _tunnels: Vec<_> = names.iter().map(|name| retry(|| block_on(open(&hub, name)))).collect();
    until_count("tunnels", args.tunnels, Duration::from_secs(1), || testbed.open_tunnels());
    let idle_rate = manager.idle_rate();
    assert_eq!(testbed.open_tunnels(), args.tunnels);
    table.row("RSS without tunnels", [mib(before)]);
    table.row("RSS per tunnel", [format!("{:.0} KiB", (manager.usage().rss() - before) / args.tunnels as f64)]);
    table.row("Idle CPU, with all of them", [percent(idle_rate)]);
    table
}

async fn open(hub: &Connection, cluster: &str) -> Result<AbortOnDropHandle<hyper::Result<()>>, String> {
    let request = Request::get(tunnel_path(cluster)).header(header::CONNECTION, "Upgrade");
    let request = request.header(header::UPGRADE, "keelson-tunnel/1").body(Bytes::new()).unwrap();
    let answer = hub.relay(&request).await.map_err(|error| format!("the hub answers: {error}"))?;
    if answer.status() != StatusCode::SWITCHING_PROTOCOLS {
        return Err(format!("the hub takes a tunnel: {}", answer.status()));
    }
    let socket = hyper::upgrade::on(answer).await.unwrap();
    let answer_nothing = service_fn(async |_| Ok::<_, Infallible>(Response::new(Empty::<Bytes>::new())));
    Ok(in_background(http2::Builder::new(TokioExecutor::new()).serve_connection(socket, answer_nothing)))
}
