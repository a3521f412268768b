//! Pull mode's bootstrap.
//!
//! ```text
//! token create  hub: cluster-info ▶ the bootstrappers' rights ▶ the token's Secret
//! register      hub: signed cluster-info ▶ pinned CA ▶ signing request    member: Secret ▶ account ▶ RBAC ▶ Deployment
//! unregister    hub: Cluster (and wait)                                   member: Deployment ▶ RBAC ▶ account ▶ Secret
//! ```

mod credential;
mod discovery;
mod installation;
mod register;
mod token;
mod tokens;
mod unregister;

pub use credential::{AgentKubeconfig, Credential, IssueError, KUBECONFIG_SECRET};
pub use discovery::{Discovery, DiscoveryError};
pub use register::{RegisterRequest, Registered, register};
pub use token::{InvalidToken, Token};
pub use tokens::{Invitation, TokenRequest, TokenSummary, create_token, delete_token, list_tokens};
pub use unregister::{UnregisterRequest, unregister};
