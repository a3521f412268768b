//! The tunnel through which the hub reaches a pull member.
//!
//! ```text
//! agent ──HTTP upgrade──▶ the hub's API server ──▶ a replica of the manager
//! agent ◀──────────────── HTTP/2 requests ──────── that replica ◀── any other replica
//! ```
//!
//! The agent opens it at the address, and with the credentials, that it has for the hub, so there is nothing to expose
//! or to configure. HTTP/2 then runs backwards on that connection. An upgrade, which HTTP/2 lacks, travels as HTTP/1.1
//! inside a CONNECT stream.

mod agent;
pub(crate) mod hub;
mod impersonator;
mod questions;
pub(crate) mod replica;

use std::time::Duration;

use http::HeaderValue;

pub use self::{
    agent::{AgentTunnel, TunnelMode, TunnelState},
    questions::{Agents, Answerer},
};

const PROTOCOL: HeaderValue = HeaderValue::from_static("keelson-tunnel/1");
const MAX_STREAMS: u32 = 1024;
const STREAM_WINDOW: u32 = 256 << 10;
/// With room for every stream's window, readers that stall can't stop the others.
const CONNECTION_WINDOW: u32 = STREAM_WINDOW * MAX_STREAMS;
const MAX_FRAME_BYTES: u32 = 64 << 10;
const PING_INTERVAL: Duration = Duration::from_secs(15);
const PING_TIMEOUT: Duration = Duration::from_secs(15);
/// A tunnel takes no request after this long. Its agent opens the next one before, and so shows again who it is.
const MAX_AGE: Duration = Duration::from_secs(60 * 60);
