//! Installing the official releases of Kubernetes and etcd.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use ring::digest;

use super::{KUBERNETES_VERSION, fetch::Fetcher};
use crate::{
    error::{Error, IoContext},
    files,
    options::{Progress, ProgressFn},
};

const ETCD_VERSION: &str = "3.6.5";
const SUMS_LIMIT: u64 = 64 << 10;
const FILE_LIMIT: u64 = 512 << 20;

pub(super) struct Release {
    /// The URL of the folder with the binaries, each beside its `.sha256`.
    pub(super) kubernetes: String,
    /// The URL of the folder with the archives and their `SHA256SUMS`.
    pub(super) etcd: String,
    pub(super) etcd_archive: String,
}

impl Release {
    pub(super) fn official(os: &'static str, arch: &'static str) -> Result<Self, Error> {
        let platform = match (os, arch) {
            ("linux", "x86_64") => "amd64",
            ("linux", "aarch64") => "arm64",
            ("linux", "s390x") => "s390x",
            _ => return Err(Error::UnsupportedPlatform { os, arch }),
        };
        Ok(Self {
            kubernetes: format!("https://dl.k8s.io/release/v{KUBERNETES_VERSION}/bin/linux/{platform}"),
            etcd: format!("https://github.com/etcd-io/etcd/releases/download/v{ETCD_VERSION}"),
            etcd_archive: format!("etcd-v{ETCD_VERSION}-linux-{platform}.tar.gz"),
        })
    }

    pub(super) async fn install(&self, fetcher: &Fetcher, prefix: &Path, report: ProgressFn<'_>) -> Result<(), Error> {
        let bin = prefix.join("bin");
        files::create_private_folder(&bin)?;
        for name in ["kube-apiserver", "kube-controller-manager", "kubectl"] {
            let source = ReleaseFile { folder: &self.kubernetes, name, sums: &format!("{name}.sha256") };
            source.download(fetcher, &mut create_program(&bin.join(name))?, report).await?;
        }

        let mut archive = tempfile::tempfile_in(&bin).cannot("write to", &bin)?;
        let source = ReleaseFile { folder: &self.etcd, name: &self.etcd_archive, sums: "SHA256SUMS" };
        source.download(fetcher, &mut archive, report).await?;
        // The task gets open files and no path, so it can't disturb a later installation if this one is abandoned.
        let etcd = create_program(&bin.join("etcd"))?;
        let unpacked = tokio::task::spawn_blocking(move || unpack_etcd(archive, etcd)).await;
        unpacked.map_err(io::Error::other).flatten().cannot("unpack", Path::new(&self.etcd_archive))
    }
}

/// A published file, and the file beside it that gives its SHA-256.
struct ReleaseFile<'a> {
    folder: &'a str,
    name: &'a str,
    sums: &'a str,
}

impl ReleaseFile<'_> {
    async fn download(&self, fetcher: &Fetcher, into: &mut File, report: ProgressFn<'_>) -> Result<(), Error> {
        let progress = |received, total| report(Progress::Downloading { file: self.name.into(), received, total });
        progress(0, None);
        let expected = self.published_sum(fetcher).await?;

        let url = format!("{}/{}", self.folder, self.name);
        let mut hasher = digest::Context::new(&digest::SHA256);
        let mut received = 0;
        let write = |bytes: &[u8], total| {
            hasher.update(bytes);
            received += bytes.len() as u64;
            progress(received, total);
            into.write_all(bytes)
        };
        fetcher.get(&url, FILE_LIMIT, write).await?;
        let actual = hex(hasher.finish());
        if actual.eq_ignore_ascii_case(&expected) { Ok(()) } else { Err(Error::Checksum { url, expected, actual }) }
    }

    /// Reads either a lone sum or the output of `sha256sum`.
    async fn published_sum(&self, fetcher: &Fetcher) -> Result<String, Error> {
        let url = format!("{}/{}", self.folder, self.sums);
        let mut text = Vec::new();
        fetcher.get(&url, SUMS_LIMIT, |bytes, _| text.write_all(bytes)).await?;
        let sum = String::from_utf8_lossy(&text).lines().find_map(|line| {
            let mut words = line.split_whitespace();
            let sum = words.next().filter(|sum| sum.len() == 64 && sum.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
            words.next().is_none_or(|file| file.trim_start_matches('*') == self.name).then(|| sum.to_owned())
        });
        sum.ok_or_else(|| Error::Download { url, source: format!("it has no SHA-256 for {}", self.name).into() })
    }
}

pub(super) fn hex(digest: digest::Digest) -> String {
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn create_program(path: &Path) -> Result<File, Error> {
    File::options().write(true).create_new(true).mode(0o755).open(path).cannot("create", path)
}

fn unpack_etcd(mut archive: File, mut into: File) -> io::Result<()> {
    archive.rewind()?;
    for entry in tar::Archive::new(flate2::read::GzDecoder::new(archive)).entries()? {
        let entry = entry?;
        if entry.header().entry_type().is_file() && entry.path()?.ends_with("etcd") {
            return io::copy(&mut entry.take(FILE_LIMIT), &mut into).map(drop);
        }
    }
    Err(io::Error::other("it holds no etcd"))
}
