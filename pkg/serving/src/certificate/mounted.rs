//! A certificate that somebody else issues and renews.

use std::{
    convert::Infallible,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::{fs::File, io::AsyncReadExt, sync::Notify, time::sleep};

use super::{CertificateError, ServingCertificate};

const POLL_PERIOD: Duration = Duration::from_secs(1);
const MAX_FILE_BYTES: u64 = 1 << 20;

/// The paths of a serving certificate's PEM files, which are read again when they change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MountedCertificate {
    /// The server's certificate, followed by any intermediate CAs.
    pub chain: PathBuf,
    /// The certificate's private key, unencrypted.
    pub key: PathBuf,
    /// The CA bundle to put in the webhook configurations. The file need not exist.
    pub authorities: PathBuf,
}

impl MountedCertificate {
    #[doc(hidden)]
    pub async fn read(&self) -> Result<ServingCertificate, CertificateError> {
        let [chain, key, authorities] = self.contents().await;
        let unreadable = |path: &Path, source| CertificateError::Read { path: path.into(), source };
        let chain = chain.map_err(|error| unreadable(&self.chain, error))?;
        let key = key.map_err(|error| unreadable(&self.key, error))?;
        let authorities = match authorities {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            read => Some(read.map_err(|error| unreadable(&self.authorities, error))?),
        };
        ServingCertificate::read(&chain, &key, authorities.as_deref()).map_err(|source| CertificateError::Unusable {
            chain: self.chain.clone(),
            key: self.key.clone(),
            source,
        })
    }

    /// Polls, because a kubelet updates a mount by swapping a symlink above the files, which a file watch would miss.
    pub(super) async fn watch(&self, changed: &Notify) -> Infallible {
        let mut seen = [None, None, None];
        loop {
            let now = self.contents().await.map(Result::ok);
            if now != seen {
                changed.notify_one();
                seen = now;
            }
            sleep(POLL_PERIOD).await;
        }
    }

    async fn contents(&self) -> [io::Result<Vec<u8>>; 3] {
        [content(&self.chain).await, content(&self.key).await, content(&self.authorities).await]
    }
}

async fn content(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(path).await?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).await? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than 1 MiB"));
    }
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).into())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use jiff::Timestamp;

    use super::{super::renewal::SecretContents, *};

    #[tokio::test]
    async fn files_are_read_as_people_save_them_and_only_certificates_reach_a_bundle() {
        let lifetime = Duration::from_secs(60);
        let [made, other] = [(); 2]
            .map(|()| SecretContents::default().renewed(&["a".into()].into(), lifetime, Timestamp::now()).unwrap());
        let folder = tempfile::tempdir().unwrap();
        let [chain, key, authorities] = ["tls.crt", "tls.key", "ca.crt"].map(|name| folder.path().join(name));
        let files = MountedCertificate { chain, key, authorities };
        assert!(files.read().await.err().unwrap().to_string().starts_with("cannot read"));

        fs::write(&files.chain, format!("\u{feff}{}{}", made.certificate, made.key).replace('\n', "\r\n")).unwrap();
        fs::write(&files.key, &other.key).unwrap();
        assert!(files.read().await.err().unwrap().to_string().contains("the key is not the certificate's"));

        fs::write(&files.key, format!("\u{feff}{}", made.key)).unwrap();
        let alone = files.read().await.unwrap();
        assert_eq!(alone.bundle_to_replace(other.authorities.as_bytes()), Some(made.certificate.as_bytes()));
        assert_eq!(alone.bundle_to_replace(made.certificate.as_bytes()), None);
        assert_eq!(alone.bundle_to_replace(made.authorities.as_bytes()), None);
        assert_eq!(
            [alone.rejection_reason("a"), alone.rejection_reason("b")].map(|reason| reason.is_some()),
            [false, true]
        );

        fs::write(&files.authorities, &made.authorities).unwrap();
        assert_eq!(files.read().await.unwrap().bundle_to_replace(b""), Some(made.authorities.as_bytes()));

        fs::write(&files.authorities, &other.authorities).unwrap();
        let mismatched = files.read().await.unwrap();
        assert!(mismatched.rejection_reason("a").unwrap().contains("not issued by"));
        assert_eq!(mismatched.bundle_to_replace(made.authorities.as_bytes()), None);
    }
}
