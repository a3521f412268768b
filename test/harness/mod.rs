//! A hub, three members and a manager, which tests share. `member1` and `member2` have joined.
//!
//! - A test starts with [`Fleet::shared`], and gets a namespace. One that restarts the manager, counts writes, edits a
//!   Cluster or stops a member starts with [`Fleet::exclusive`], and has them to itself.
//! - Dropping the fleet deletes what the test created and undoes what it changed, even after a failure.
//! - Objects are plain JSON. An object also serves as its own address, and one that doesn't exist reads as `null`.
//! - Members run no workload controllers, so a test writes a copy's status itself.
//! - Every call blocks. A test waits for a condition, never for a time. To show that something does not happen, it
//!   calls [`Fleet::flush`] and then looks.

mod account;
mod exclusive;
mod fleet;
mod json;
mod metrics;
mod objects;
mod process;
mod proxy;
mod relay;
mod sandbox;
mod server;
mod up;
mod wait;
mod web_client;
mod webhook;

pub(crate) use serde_json::{Value, json};

pub(crate) use self::{
    account::{Account, Answer, rule},
    exclusive::Exclusive,
    fleet::Fleet,
    json::Json,
    metrics::{Metrics, WriteMeter, Writes},
    objects::*,
    process::{Background, ClosedPort, KEELSON, Manager, Outcome, free_port, keelson},
    proxy::Proxy,
    relay::{Relay, WriteFault, WriteInterceptor},
    sandbox::start_sandbox,
    server::Server,
    up::{ROOT, Up, helm_folder},
    wait::{block_on, eventually, in_background, retry},
    web_client::{LocalView, WebClient},
    webhook::Webhook,
};
