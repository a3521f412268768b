use std::{env, net::TcpListener, process::Command};

use rcgen::date_time_ymd;

use super::{server::params, *};

#[tokio::test]
async fn a_cluster_ip_is_dialled_with_no_look_up() {
    for kind in ["ClusterIP", "NodePort", "LoadBalancer"] {
        let (hub, server) = Hub::served_by(as_widget).await;
        let ports = json!([{"port": 1}, {"port": server.address.port(), "targetPort": 2, "nodePort": 3}]);
        hub.set_service(json!({"type": kind, "clusterIP": server.address.ip(), "ports": ports}));
        assert_eq!(hub.size().await, Ok(Some(6)), "{kind}");
        assert_eq!(hub.look_ups(), [""; 0], "{kind}");
    }
}

/// The address is IPv6 in form, and reaches an IPv4 socket, so that the test needs no `::1`.
#[tokio::test]
async fn an_ipv6_cluster_ip_is_dialled_with_no_look_up() {
    let (hub, server) = Hub::served_by(as_widget).await;
    let port = server.address.port();
    hub.set_service(json!({"clusterIP": "::ffff:127.96.0.10", "ports": [{"port": port}]}));
    assert_eq!(hub.size().await, Ok(Some(6)));
    assert_eq!(hub.look_ups(), [""; 0]);
    let error = hub.size_of(&json!({"kind": "Widget"})).await.unwrap_err();
    assert!(error.contains(&format!(" at [::ffff:127.96.0.10]:{port} ")), "{error}");
}

#[tokio::test]
async fn an_external_name_is_looked_up_and_the_certificate_is_still_the_services() {
    for (certified, is_trusted) in [(SERVICE_NAME, true), ("hooks.example.com", false)] {
        let hub = Hub::new();
        let server = Server::start("127.0.0.1:0", hub.authority.issue(certified), as_widget).await;
        hub.point_at(&server);
        hub.set_service(json!({"type": "ExternalName", "externalName": "hooks.example.com"}));
        assert_eq!(hub.size().await.is_ok(), is_trusted, "{certified}");
        assert_eq!(hub.look_ups(), ["hooks.example.com"]);
    }
}

#[tokio::test]
async fn only_an_absent_service_falls_back_to_dns_and_the_error_says_so() {
    let hub = Hub::new();
    let server = Server::start("127.0.0.1:0", hub.authority.issue(SERVICE_NAME), as_widget).await;
    hub.configure("widgets", [hub.hook(server.address.port(), json!({}))]);
    assert_eq!(hub.size().await, Ok(Some(6)));
    assert_eq!(hub.look_ups(), [SERVICE_NAME]);

    hub.configure("widgets", [hub.hook(1, json!({"clientConfig": {"service": {"name": "typo", "port": null}}}))]);
    let expected = "webhook widgets/all.example.com at typo.ns.svc:443 (through DNS, because the hub has no Service \
                    ns/typo) failed: cannot connect: the name does not resolve: no such host";
    assert_eq!(hub.size().await.unwrap_err(), expected);
}

#[tokio::test]
async fn a_service_that_cannot_be_dialled_is_an_error_and_never_falls_back() {
    let hub = Hub::new();
    hub.configure("widgets", [hub.hook(8443, json!({}))]);
    for (spec, problem) in [
        (
            json!({"clusterIP": "None", "ports": [{"port": 8443}]}),
            "is headless (clusterIP: None), so it has no address to dial",
        ),
        (
            json!({"clusterIP": "127.96.0.1", "ports": [{"port": 80}, {"port": 443}]}),
            "has no port 8443, only [80, 443]",
        ),
        (json!({"ports": [{"port": 8443}]}), "has no clusterIP"),
    ] {
        hub.set_service(spec);
        let expected = format!("webhook widgets/all.example.com failed: Service ns/hook {problem}");
        assert_eq!(hub.size().await.unwrap_err(), expected);
        assert_eq!(hub.webhooks.configuration_errors(), [("widgets".into(), expected)]);
    }
    assert_eq!(hub.look_ups(), [""; 0]);
}

#[tokio::test]
async fn a_url_is_checked_against_its_own_host() {
    for (host, look_ups) in [("hooks.example.com", 1), ("127.0.0.1", 0)] {
        let hub = Hub::new();
        let server = Server::start("127.0.0.1:0", hub.authority.issue(host), as_widget).await;
        let url = format!("https://{host}:{}", server.address.port());
        hub.configure("widgets", [hub.hook(1, json!({"clientConfig": {"service": null, "url": url}}))]);
        assert_eq!((hub.size().await, hub.look_ups().len()), (Ok(Some(6)), look_ups), "{host}");
        assert!(server.seen.lock().requests[0].0.starts_with("POST /?timeout=30s HTTP/1.1\r\n"));
    }
}

#[tokio::test]
async fn connections_are_pooled_and_follow_a_recreated_service() {
    let (hub, old) = Hub::served_by(as_widget).await;
    for _ in 0..3 {
        hub.point_at(&old);
        assert_eq!(hub.size().await, Ok(Some(6)));
    }
    let port = old.address.port();
    let new = Server::start(&format!("127.96.0.11:{port}"), hub.authority.issue(SERVICE_NAME), as_widget).await;
    hub.set_service(json!({"clusterIP": "127.96.0.11", "ports": [{"port": port}]}));
    assert_eq!(hub.size().await, Ok(Some(6)));
    assert_eq!((old.seen.lock().connections, new.calls()), (1, 1));
    assert_eq!(old.calls(), 3);
}

#[tokio::test]
async fn a_new_ca_bundle_ends_the_trust_in_open_connections() {
    let (mut hub, server) = Hub::served_by(as_widget).await;
    assert_eq!(hub.size().await, Ok(Some(6)));
    hub.authority = Authority::new();
    hub.point_at(&server);
    let cause = "its certificate is not signed by an authority in clientConfig.caBundle";
    assert_eq!(hub.size().await, Err(failure(&server, cause)));
}

#[tokio::test]
async fn a_certificate_must_be_in_date_and_for_the_service() {
    let dated = |from, to| {
        let mut params = params(SERVICE_NAME);
        params.not_before = date_time_ymd(from, 1, 1);
        params.not_after = date_time_ymd(to, 1, 1);
        params
    };
    let misnamed = r#"its certificate was rejected: certificate not valid for name "hook.ns.svc""#;
    for (params, cause) in [
        (params("other.example.com"), misnamed),
        (params("127.96.0.10"), misnamed),
        (dated(2000, 2001), "its certificate has expired"),
        (dated(3000, 3001), "its certificate is not valid yet"),
    ] {
        for is_own_authority in [false, true] {
            let mut hub = Hub::new();
            let mut tls = hub.authority.sign(&params);
            if is_own_authority {
                hub.authority = Authority::from(params.clone());
                tls = hub.authority.itself();
            }
            let server = Server::start("127.96.0.10:0", tls, as_widget).await;
            hub.point_at(&server);
            let error = hub.size().await.unwrap_err();
            assert!(error.starts_with(&failure(&server, cause)), "{error}");
            assert_eq!(server.calls(), 0);
        }
    }
}

#[tokio::test]
async fn a_certificate_that_is_its_own_authority_is_trusted_only_from_the_bundle() {
    let hub = Hub::new();
    for (tls, is_trusted) in [(hub.authority.itself(), true), (Authority::new().itself(), false)] {
        let server = Server::start("127.96.0.10:0", tls, as_widget).await;
        hub.point_at(&server);
        assert_eq!(hub.size().await.is_ok(), is_trusted);
    }
}

/// A process can't safely change its own environment, so another test runs in a child.
#[test]
fn proxy_variables_capture_no_call() {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    proxy.set_nonblocking(true).unwrap();
    let url = format!("http://{}", proxy.local_addr().unwrap());
    let child = Command::new(env::current_exe().unwrap())
        .arg("a_cluster_ip_is_dialled_with_no_look_up")
        .env_clear()
        .envs(["HTTPS_PROXY", "https_proxy", "ALL_PROXY"].map(|name| (name, &url)))
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&child.stdout).contains("ok. 1 passed"), "{child:?}");
    assert_eq!(proxy.accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
}
