//! Keeps refreshed OIDC tokens in the kubeconfig file that defines their user, as kubectl does.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::{MetadataExt, OpenOptionsExt, fchown},
    path::{Path, PathBuf},
};

use kube::config::Kubeconfig;

use super::file;

/// A `Config` has no field for where it came from, so the loader adds these to the provider's settings.
const PATH_SETTING: &str = "keelson.dev/kubeconfig";
const USER_SETTING: &str = "keelson.dev/user";
const ID_TOKEN: &str = "id-token";
const REFRESH_TOKEN: &str = "refresh-token";

/// A token that is absent is empty. There is no `Debug`, so that neither can reach a log.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct OidcTokens {
    pub(crate) id: String,
    pub(crate) refresh: String,
}

impl OidcTokens {
    pub(crate) fn of(settings: &HashMap<String, String>) -> Self {
        let setting = |name: &str| settings.get(name).cloned().unwrap_or_default();
        Self { id: setting(ID_TOKEN), refresh: setting(REFRESH_TOKEN) }
    }
}

pub(crate) struct TokenStore {
    path: PathBuf,
    user: String,
}

impl TokenStore {
    /// Records where an auth-provider's settings came from. A pipe can't be read again or written to.
    pub(super) fn record(settings: &mut HashMap<String, String>, path: &Path, user: &str) {
        settings.remove(PATH_SETTING);
        if path.is_file() {
            settings.insert(PATH_SETTING.into(), path.to_string_lossy().into());
            settings.insert(USER_SETTING.into(), user.into());
        }
    }

    pub(super) fn forget(settings: &mut HashMap<String, String>) {
        settings.remove(PATH_SETTING);
        settings.remove(USER_SETTING);
    }

    pub(crate) fn of(settings: &HashMap<String, String>) -> Option<Self> {
        Some(Self { path: settings.get(PATH_SETTING)?.into(), user: settings.get(USER_SETTING)?.clone() })
    }

    pub(crate) async fn read(&self) -> Option<OidcTokens> {
        let mut kubeconfig = file::parse_as_written(&self.path).await.ok()?;
        Some(OidcTokens::of(self.settings_in(&mut kubeconfig)?))
    }

    pub(crate) async fn write(&self, tokens: &OidcTokens) -> io::Result<()> {
        let mut kubeconfig = file::parse_as_written(&self.path).await.map_err(io::Error::other)?;
        let settings = self.settings_in(&mut kubeconfig).ok_or_else(|| io::Error::other("it has lost the user"))?;
        settings.insert(ID_TOKEN.into(), tokens.id.clone());
        settings.insert(REFRESH_TOKEN.into(), tokens.refresh.clone());
        let text = serde_saphyr::to_string(&kubeconfig).map_err(io::Error::other)?;
        replace(&fs::canonicalize(&self.path)?, text.as_bytes())
    }

    fn settings_in<'a>(&self, kubeconfig: &'a mut Kubeconfig) -> Option<&'a mut HashMap<String, String>> {
        let user = kubeconfig.auth_infos.iter_mut().find(|named| named.name == self.user)?;
        Some(&mut user.auth_info.as_mut()?.auth_provider.as_mut()?.config)
    }
}

/// Replaces a file in one step, and keeps its owner and mode. The new content is written to kubectl's lock file, so
/// that kubectl doesn't write at the same time.
fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let old = fs::metadata(path)?;
    if old.permissions().readonly() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let lock = path.with_added_extension("lock");
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&lock)?;
    let mut fill = || {
        file.write_all(content)?;
        // Only root may give a file away, and only under `sudo` is there a need to.
        let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
        file.set_permissions(old.permissions())?;
        file.sync_all()?;
        fs::rename(&lock, path)
    };
    fill().inspect_err(|_| drop(fs::remove_file(&lock)))
}
