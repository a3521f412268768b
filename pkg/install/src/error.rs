use crate::{control_plane::Component, pki};

/// Each variant displays as one line, and holds no secret.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action}: {cause}")]
    Request { action: String, code: Option<u16>, cause: String },
    #[error("the {object} exists and is not this control plane's")]
    NameTaken { object: String },
    #[error("the host rejects the {object}: {cause}")]
    Rejected { component: Option<Component>, object: String, cause: String },
    #[error("the hub's data is in {now}, and would be left behind by a change to {wanted}")]
    StorageChanged { now: String, wanted: String },
    #[error("the control plane {holder} already keeps its data under {prefix} at {endpoint}; choose another prefix")]
    EtcdPrefixInUse { holder: String, endpoint: String, prefix: String },
    #[error("etcd's {wanted} members need a node each for their host paths, and {found} can take one")]
    TooFewNodes { wanted: usize, found: usize },
    #[error("the hub's data is on the node {node}, which lacks the labels that etcd is to be kept to")]
    EtcdNodeNotSelected { node: String },
    #[error("the Secret {secret} is gone, and a new CA would lock every client out; restore it from a backup")]
    AuthorityLost { secret: String },
    #[error("the Secret {secret} holds another CA than the one given, and a control plane's CA is never replaced")]
    AuthorityDiffers { secret: String },
    #[error("the Secret {secret} is damaged, so restore it from a backup: {source}")]
    DamagedRootSecret { secret: String, source: RootSecretError },
    #[error("the {pod}, from a purge that did not finish, could still erase etcd's data, and is being deleted")]
    EraserPending { pod: String },
    #[error(transparent)]
    Pki(#[from] pki::Error),
}

/// What is wrong with the Secret that holds a control plane's CAs.
#[derive(Debug, thiserror::Error)]
pub enum RootSecretError {
    #[error("it has no {0}")]
    MissingEntry(String),
    #[error("{name}.crt and {name}.key: {source}")]
    Authority { name: &'static str, source: pki::Error },
    #[error("sa.key is not a private key")]
    ServiceAccountKey,
    #[error("its annotation {} is unreadable", crate::storage_record::ANNOTATION)]
    StorageAnnotation,
}

impl Error {
    pub(crate) fn has_code(&self, wanted: u16) -> bool {
        matches!(self, Self::Request { code: Some(code), .. } if *code == wanted)
    }

    /// Whether the same request may well succeed in a moment.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Request { code: None | Some(409 | 429 | 500..), .. } | Self::EraserPending { .. })
    }
}
