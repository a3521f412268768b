use std::fs;

use tempfile::TempDir;

use super::{proxy::proxy_for, *};

const TOKEN: &str = "hunter2-token";
const PEM: &str = "-----BEGIN CERTIFICATE-----\nAQID\n-----END CERTIFICATE-----\n";
const CLEAN: &str = "\
apiVersion: v1
kind: Config
current-context: hub
clusters:
- name: hub
  cluster:
    server: https://127.0.0.1:6443
    certificate-authority: ca.crt
users:
- name: admin
  user:
    token: hunter2-token
contexts:
- {name: hub, context: {cluster: hub, user: admin}}
- {name: edge, context: {cluster: edge, user: admin}}
";

fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("ca.crt"), PEM).unwrap();
    folder
}

async fn saved(content: impl AsRef<[u8]>, context: Option<&str>) -> Result<Config, Error> {
    let folder = folder();
    let path = folder.path().join("hub.yaml");
    fs::write(&path, content).unwrap();
    read(Some(&path), context).await
}

#[tokio::test]
async fn files_as_people_save_them_read_like_clean_ones() {
    let windows = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
    let encoded = BASE64_STANDARD.encode(PEM);
    let wrapped = format!("certificate-authority-data: |\n      {}\n      {}", &encoded[..40], &encoded[40..]);
    let variants: [(&str, Vec<u8>); 10] = [
        ("clean", CLEAN.into()),
        ("BOM and CRLF", windows.clone().into()),
        ("UTF-16LE", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("UTF-16BE", windows.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("comments", format!("# héllo\n{CLEAN}# bye").into()),
        ("empty documents", format!("---\n# none\n---\n{CLEAN}---\n\n---\n").into()),
        (
            "JSON",
            serde_json::to_string_pretty(&Kubeconfig::from_yaml(CLEAN).unwrap()).unwrap().replace("  ", "\t").into(),
        ),
        ("wrapped base64", CLEAN.replace("certificate-authority: ca.crt", &wrapped).into()),
        ("no scheme", CLEAN.replace("https://", "").into()),
        (
            "empty fields",
            CLEAN.replace("ca.crt", "ca.crt\n    certificate-authority-data: ''\n    proxy-url: ''").into(),
        ),
    ];
    for (variant, content) in variants {
        let config = saved(content, None).await.unwrap_or_else(|error| panic!("{variant}: {error}"));
        assert_eq!(config.cluster_url, "https://127.0.0.1:6443", "{variant}");
        assert_eq!(config.root_cert, Some(vec![vec![1, 2, 3]]), "{variant}");
        assert_eq!(config.auth_info.token.unwrap().expose_secret(), TOKEN, "{variant}");
        assert_eq!(config.proxy_url, None, "{variant}");
    }
}

#[tokio::test]
async fn a_failure_is_one_line_with_the_file_and_the_cause_and_no_secret() {
    let edit = |from, to: &str| CLEAN.replace(from, to).into_bytes();
    let pasted_key = format!("client-certificate: ca.crt\n    client-key: {}", TOKEN.repeat(20));
    let cases = [
        (Vec::new(), None, "it is empty"),
        (b"# nothing\n---\n".into(), None, "it is empty"),
        (vec![0xFF, 0xFE, b'a'], None, "not UTF-8 or UTF-16"),
        (vec![0x80, 0x81], None, "not UTF-8 or UTF-16"),
        (vec![b'#'; file::MAX_BYTES as usize + 1], None, "larger than 8 MiB"),
        (TOKEN.into(), None, "not a kubeconfig"),
        (format!("extra: {}", "[".repeat(100_000)).into(), None, "not a kubeconfig"),
        (edit("token: hunter2-token", "token: hunter2-token: x"), None, "(see line 12)"),
        (edit("kind: Config", "kind: Secret"), None, "its kind is not Config"),
        (
            edit("current-context: hub", "current-context: ''"),
            None,
            r#"no current-context; choose one of ["edge", "hub"]"#,
        ),
        (CLEAN.into(), Some("prod"), r#"no context "prod"; choose one of ["edge", "hub"]"#),
        (CLEAN.into(), Some("edge"), r#"the cluster "edge", which is not defined"#),
        (edit("https://", "ftp://"), None, "not an http or https URL"),
        (edit("ca.crt", "gone.crt"), None, r#"gone.crt": no such file"#),
        (edit("ca.crt", "hub.yaml"), None, "holds no PEM certificate"),
        (edit("token:", "client-certificate-data:"), None, "client-certificate-data is not base64"),
        (edit("token: hunter2-token", "client-certificate: ca.crt"), None, "given together"),
        (edit("token: hunter2-token", "tokenFile: ."), None, "it is a directory"),
        (edit("token: hunter2-token", &pasted_key), None, r#"client-key "...""#),
    ];
    for (content, context, cause) in cases {
        let error = saved(content, context).await.unwrap_err();
        let line = error.to_string();
        assert!(line.contains("hub.yaml") && line.contains(cause) && !line.contains('\n'), "{cause}: {line}");
        assert!(!format!("{line} {error:?}").contains(TOKEN), "{line}");
    }
}

#[tokio::test]
async fn a_path_that_is_no_file_is_named() {
    let folder = folder();
    for (path, cause) in [(folder.path().join("absent"), "no such file"), (folder.path().into(), "it is a directory")] {
        let line = read(Some(&path), None).await.unwrap_err().to_string();
        assert!(line.starts_with(&format!("kubeconfig {path:?}: {cause}")), "{line}");
    }
}

#[tokio::test]
async fn a_list_skips_missing_and_empty_files_and_the_first_definition_wins() {
    let folder = folder();
    let paths = ["absent", "empty", "first", "second"].map(|name| folder.path().join(name));
    fs::write(&paths[1], "").unwrap();
    fs::write(&paths[2], "current-context: ''\nclusters: [{name: hub, cluster: {server: 'https://[::1]:1'}}]").unwrap();
    fs::write(&paths[3], CLEAN).unwrap();
    let config = from_files(&paths, None).await.unwrap();
    assert_eq!(config.cluster_url, "https://[::1]:1");
    assert!(config.auth_info.token.is_some());
}

#[tokio::test]
async fn a_kubeconfigs_own_proxy_is_kept_even_for_a_tunnel_to_loopback() {
    let config = saved(CLEAN.replace("ca.crt", "ca.crt\n    proxy-url: socks5://127.0.0.1:1080"), None).await.unwrap();
    assert_eq!(with_ambient_proxy(config).unwrap().proxy_url.unwrap(), "socks5://127.0.0.1:1080");
}

#[test]
fn the_proxy_variables_spare_loopback_and_what_no_proxy_lists() {
    let cases = [
        ("https://hub.example:6443", "", true),
        ("http://hub.example", "", false),
        ("https://localhost:6443", "", false),
        ("https://127.96.0.1", "", false),
        ("https://[::1]:6443", "", false),
        ("https://hub.example", "other, example", false),
        ("https://hub.example", ".example", false),
        ("https://hub.example", "*.example", false),
        ("https://hub.example", "ample", true),
        ("https://hub.example:6443", "hub.example:6443", false),
        ("https://hub.example", "hub.example:6443", true),
        ("https://10.1.2.3", "10.0.0.0/8", false),
        ("https://11.1.2.3", "10.0.0.0/8", true),
        ("https://[fd00::1]", "fd00::1", false),
        ("https://[fd00::1]", "[fd00::1]:443", false),
        ("https://10.1.2.3", "*", false),
    ];
    for (server, no_proxy, proxied) in cases {
        let variable = |name: &str| match name {
            "https_proxy" => Some("me:pw@proxy.example:3128".to_owned()),
            "NO_PROXY" => Some(no_proxy.to_owned()),
            _ => None,
        };
        let proxy = proxy_for(&server.parse().unwrap(), variable).unwrap().map(|proxy| proxy.to_string());
        assert_eq!(proxy.as_deref(), proxied.then_some("http://me:pw@proxy.example:3128/"), "{server} {no_proxy}");
    }
}
