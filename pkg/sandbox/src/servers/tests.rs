use std::{collections::HashMap, error::Error as _, fs, sync::Arc};

use hyper_util::client::proxy::matcher::Matcher;
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpListener,
};

use super::*;

/// A release site on loopback. It redirects `/latest/FILE` to `/FILE`, and can be its own proxy.
struct ReleaseServer {
    url: String,
    files: Arc<Mutex<HashMap<String, Vec<u8>>>>,
    requests: Arc<Mutex<Vec<String>>>,
}

impl ReleaseServer {
    async fn start() -> Self {
        let sum = |bytes: &[u8]| release::hex(digest(&SHA256, bytes));
        let mut files = HashMap::new();
        for name in ["kube-apiserver", "kube-controller-manager", "kubectl"] {
            files.insert(format!("/{name}"), name.into());
            files.insert(format!("/{name}.sha256"), sum(name.as_bytes()).into_bytes());
        }
        let archive = etcd_archive();
        let sums = format!("{}  other.zip\n{}  etcd.tar.gz\n", sum(b"other"), sum(&archive));
        files.extend([("/SHA256SUMS".into(), sums.into_bytes()), ("/etcd.tar.gz".into(), archive)]);

        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url, files: Arc::new(Mutex::new(files)), requests: Arc::default() };
        let files = server.files.clone();
        let requests = server.requests.clone();
        tokio::spawn(async move {
            loop {
                let (reader, mut writer) = listener.accept().await.unwrap().0.into_split();
                let mut lines = BufReader::new(reader).lines();
                while let Ok(Some(request)) = lines.next_line().await {
                    while lines.next_line().await.unwrap().is_some_and(|header| !header.is_empty()) {}
                    let response = respond(&request, &files.lock());
                    requests.lock().push(request);
                    writer.write_all(&response).await.unwrap();
                }
            }
        });
        server
    }

    async fn install(&self, prefix: &Path, proxies: Matcher) -> Result<Servers, Error> {
        let folder = format!("{}/latest", self.url);
        let release = Release { kubernetes: folder.clone(), etcd: folder, etcd_archive: "etcd.tar.gz".into() };
        install_once(prefix, &|_| {}, release.install(&Fetcher { proxies }, prefix, &|_| {})).await
    }

    fn count(&self, start: &str) -> usize {
        self.requests.lock().iter().filter(|request| request.starts_with(start)).count()
    }
}

fn respond(request: &str, files: &HashMap<String, Vec<u8>>) -> Vec<u8> {
    if request.starts_with("CONNECT") {
        return b"HTTP/1.1 200 OK\r\n\r\n".into();
    }
    let path = request.split(' ').nth(1).unwrap();
    let (head, body) = match (path.strip_prefix("/latest"), files.get(path)) {
        (Some(target), _) => (format!("302 Found\r\nlocation: {target}"), &[][..]),
        (None, Some(file)) => ("200 OK".into(), &file[..]),
        (None, None) => ("404 Not Found".into(), &[][..]),
    };
    [format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len()).as_bytes(), body]
        .concat()
}

fn etcd_archive() -> Vec<u8> {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for name in ["etcdctl", "etcd"] {
        let mut header = tar::Header::new_gnu();
        header.set_size(name.len() as u64);
        archive.append_data(&mut header, format!("etcd-linux/{name}"), name.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

fn direct() -> Matcher {
    Matcher::builder().build()
}

#[tokio::test]
async fn concurrent_runs_download_a_release_once() {
    let server = ReleaseServer::start().await;
    let cache = tempfile::tempdir().unwrap();
    let prefix = cache.path().join("servers");
    let (first, second) =
        tokio::try_join!(server.install(&prefix, direct()), server.install(&prefix, direct())).unwrap();
    assert_eq!(first, second);
    assert_eq!(server.count("GET /kubectl "), 1);
    for program in [first.etcd, first.api_server, first.controller_manager, first.kubectl.unwrap()] {
        assert_eq!(fs::read_to_string(&program).unwrap(), program.file_name().unwrap().to_str().unwrap());
    }
}

#[tokio::test]
async fn an_interrupted_installation_is_done_again() {
    let server = ReleaseServer::start().await;
    let cache = tempfile::tempdir().unwrap();
    let prefix = cache.path().join("servers");
    let etcd = server.install(&prefix, direct()).await.unwrap().etcd;
    fs::write(&etcd, "et").unwrap();
    fs::remove_file(prefix.join(COMPLETE)).unwrap();
    server.install(&prefix, direct()).await.unwrap();
    assert_eq!(fs::read_to_string(etcd).unwrap(), "etcd");
}

#[tokio::test]
async fn a_bad_download_names_its_cause_and_leaves_nothing_behind() {
    for (path, replacement, expected) in [
        ("/kubectl", Some(b"altered".to_vec()), "but its publisher lists"),
        ("/etcd.tar.gz", Some(b"altered".to_vec()), "but its publisher lists"),
        ("/SHA256SUMS", Some(b"<html>".to_vec()), "no SHA-256 for etcd.tar.gz"),
        ("/SHA256SUMS", Some(vec![b'0'; (64 << 10) + 1]), "over 65536 bytes"),
        ("/kubectl", None, "404 Not Found"),
    ] {
        let server = ReleaseServer::start().await;
        let cache = tempfile::tempdir().unwrap();
        server.files.lock().remove(path);
        server.files.lock().extend(replacement.map(|bytes| (path.into(), bytes)));
        let prefix = cache.path().join("servers");
        let error = server.install(&prefix, direct()).await.unwrap_err();
        let message = format!("{error}: {}", error.source().map(ToString::to_string).unwrap_or_default());
        assert!(message.contains(path) && message.contains(expected), "{message}");
        assert!(!prefix.exists());
    }
}

#[tokio::test]
async fn every_request_goes_through_the_proxy() {
    let server = ReleaseServer::start().await;
    let cache = tempfile::tempdir().unwrap();
    let proxies = Matcher::builder().all(server.url.clone()).build();
    server.install(&cache.path().join("servers"), proxies).await.unwrap();
    assert_eq!(server.count("CONNECT"), server.count("GET"));
}

#[test]
fn a_redirect_may_change_host_but_not_leave_https() {
    let follow = |location| fetch::redirect(&"https://a.invalid/x".parse().unwrap(), location).map(|to| to.to_string());
    assert_eq!(follow("/y?z=1").unwrap(), "https://a.invalid/y?z=1");
    assert_eq!(follow("https://b.invalid/y").unwrap(), "https://b.invalid/y");
    assert!(follow("http://a.invalid/y").is_err());
}

#[test]
fn a_platform_without_official_servers_is_told_its_choices() {
    let message = Release::official("macos", "aarch64").err().unwrap().to_string();
    assert!(message.contains("macos/aarch64") && message.contains("KUBEBUILDER_ASSETS"), "{message}");
}

#[test]
fn each_server_comes_from_the_first_folder_where_it_is_executable() {
    let root = tempfile::tempdir().unwrap();
    let add = |path: &str, mode| {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, "").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        path
    };
    let folders = search_path([Some(root.path().join("assets").into()), None, Some(root.path().join("bin").into())]);
    let etcd = add("assets/etcd", 0o755);
    let api_server = add("assets/kube-apiserver", 0o755);
    add("assets/kube-controller-manager", 0o644);
    add("bin/etcd", 0o755);
    assert_eq!(Servers::find(&folders), None);
    let controller_manager = add("bin/kube-controller-manager", 0o755);
    assert_eq!(Servers::find(&folders), Some(Servers { etcd, api_server, controller_manager, kubectl: None }));
}
