//! The users of a kubeconfig, as a real API server sees them.

use std::{collections::VecDeque, fs, net::Ipv4Addr, os::unix::fs::PermissionsExt, path::PathBuf, sync::Arc};

use axum::{Router, routing};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::{Method, StatusCode};
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use keelson_pki::{Authority, Key, LeafProfile, Validity};
use keelson_runtime::{
    api::Api,
    client::{Connection, Fence},
    kubeconfig,
};
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::net::TcpListener;

use crate::harness::*;

/// A folder for a kubeconfig of the hub, and for the files that its user names.
struct Login<'a> {
    fleet: &'a Fleet,
    folder: TempDir,
}

impl<'a> Login<'a> {
    fn new(fleet: &'a Fleet) -> Self {
        Self { fleet, folder: TempDir::new().unwrap() }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, content: &str) {
        fs::write(self.path("next"), content).unwrap();
        fs::rename(self.path("next"), self.path(name)).unwrap();
    }

    fn admin(&self) -> Value {
        serde_saphyr::from_str(&fs::read_to_string(self.fleet.hub.kubeconfig()).unwrap()).unwrap()
    }

    fn admin_token(&self) -> String {
        self.admin()["users"][0]["user"]["token"].text().into()
    }

    fn save(&self, user: Value) {
        let mut kubeconfig = self.admin();
        kubeconfig["users"][0]["user"] = user;
        self.write("kubeconfig", &kubeconfig.to_string());
    }

    fn connect(&self) -> Connection {
        block_on(async {
            let config = kubeconfig::read(Some(&self.path("kubeconfig")), None).await.unwrap();
            Connection::new(&config, None, Fence::open()).unwrap()
        })
    }

    /// A user whose plugin prints what [`Self::plugin_returns`] was last given.
    fn save_plugin(&self) {
        let version = "client.authentication.k8s.io/v1";
        self.save(json!({"exec": {"apiVersion": version, "command": "/bin/cat", "args": [self.path("printed")]}}));
    }

    fn plugin_returns(&self, status: Value) {
        self.write("printed", &json!({"status": status}).to_string());
    }

    fn account_token(&self, name: &str) -> String {
        let account = self.fleet.hub.create(&object("v1", "ServiceAccount", &self.fleet.ns, name));
        let path = format!("{}/token", path_of(&account));
        self.fleet.hub.call(Method::POST, &path, Some(&json!({"spec": {}})))["status"]["token"].text().into()
    }

    /// A client certificate and its key.
    fn certificate(&self, name: &'static str) -> (String, String) {
        let read = |file| fs::read(self.fleet.hub.cluster.kubeconfig().with_file_name("../pki").join(file)).unwrap();
        let authority = Authority::read(&read("ca.crt"), &read("ca.key")).unwrap();
        let key = Key::generate().unwrap();
        let validity = Validity { start: jiff::Timestamp::UNIX_EPOCH, ..authority.validity() };
        (authority.issue(&LeafProfile::client(name), validity, &key).unwrap(), key.to_pem())
    }
}

fn who_is(connection: &Connection) -> Result<Value, String> {
    let review = block_on(Api::of::<SelfSubjectReview>(connection).create("", &SelfSubjectReview::default()));
    Ok(review.map_err(|error| error.to_string())?.parse::<Value>().unwrap()["status"]["userInfo"].clone())
}

fn is(connection: &Connection, name: &str) -> bool {
    who_is(connection).is_ok_and(|user| user["username"].text().ends_with(name))
}

#[test]
fn a_token_file_is_read_again_after_a_401() {
    let fleet = Fleet::shared();
    let login = Login::new(&fleet);
    login.write("token", "revoked\n");
    login.save(json!({"tokenFile": "token"}));
    let connection = login.connect();
    login.write("token", &format!("{}\n", login.account_token("ada")));
    assert!(is(&connection, ":ada"), "{:?}", who_is(&connection));
}

#[test]
fn every_field_of_an_impersonation_arrives() {
    let fleet = Fleet::shared();
    let login = Login::new(&fleet);
    let extra = json!({"example.com/team": ["a", "b"]});
    let token = login.admin_token();
    login.save(json!({"token": token, "as": "zoë", "as-uid": "7", "as-groups": ["ops"], "as-user-extra": extra}));
    let expected = json!({"username": "zoë", "uid": "7", "groups": ["ops", "system:authenticated"], "extra": extra});
    assert_eq!(who_is(&login.connect()), Ok(expected));
}

#[test]
fn a_plugin_is_asked_again_after_a_401_and_when_its_certificate_expires() {
    let fleet = Fleet::shared();
    let login = Login::new(&fleet);
    login.save_plugin();
    login.plugin_returns(json!({"token": "revoked"}));
    let connection = login.connect();
    block_on(connection.authenticate()).unwrap();

    let expired = |name| {
        let (certificate, key) = login.certificate(name);
        json!({"clientCertificateData": certificate, "clientKeyData": key, "expirationTimestamp": "2001-01-01T00:00:00Z"})
    };
    login.plugin_returns(expired("ada"));
    assert!(is(&connection, "ada"), "{:?}", who_is(&connection));
    login.plugin_returns(expired("grace"));
    eventually("the next certificate is presented", || is(&connection, "grace"));
}

/// The hub has no OIDC issuer, so the provider gives out the tokens of service accounts.
#[test]
fn an_oidc_token_is_refreshed_and_saved_for_the_next_command() {
    let fleet = Fleet::shared();
    let login = Login::new(&fleet);
    let listener = block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).unwrap();
    let issuer = format!("http://{}", listener.local_addr().unwrap());
    let grants = VecDeque::from([
        ("first", json!({"id_token": "revoked", "refresh_token": "second"})),
        ("second", json!({"id_token": login.account_token("ada"), "refresh_token": "third"})),
    ]);
    let grants = Arc::new(Mutex::new(grants));
    let grant = async move |form: String| match grants
        .lock()
        .pop_front_if(|(token, _)| form.contains(&format!("refresh_token={token}")))
    {
        Some((_, tokens)) => (StatusCode::OK, tokens.to_string()),
        None => (StatusCode::BAD_REQUEST, json!({"error": "invalid_grant", "error_description": form}).to_string()),
    };
    let document = json!({"token_endpoint": format!("{issuer}/token")}).to_string();
    let provider = Router::new()
        .route("/.well-known/openid-configuration", routing::get(document))
        .route("/token", routing::post(grant));
    let _serving = in_background(axum::serve(listener, provider).into_future());

    let expired = format!("e30.{}.", BASE64_URL_SAFE_NO_PAD.encode(r#"{"exp":1000}"#));
    let user = |client: &str| {
        let config =
            json!({"idp-issuer-url": issuer, "client-id": client, "id-token": expired, "refresh-token": "first"});
        json!({"auth-provider": {"name": "oidc", "config": config}})
    };
    login.save(user("one"));
    fs::set_permissions(login.path("kubeconfig"), fs::Permissions::from_mode(0o640)).unwrap();
    let connection = login.connect();
    assert!(is(&connection, ":ada"), "{:?}", who_is(&connection));

    let path = login.path("kubeconfig");
    let saved = fs::read_to_string(&path).unwrap();
    assert!(saved.contains("refresh-token: third") && !saved.contains("keelson.dev"), "{saved}");
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
    assert!(is(&login.connect(), ":ada"));

    login.save(user("another"));
    let error = who_is(&login.connect()).unwrap_err();
    assert!(error.contains("invalid_grant") && !error.contains("first"), "{error}");
}

#[test]
fn a_manager_is_unready_while_it_cannot_authenticate() {
    let fleet = Fleet::exclusive();
    let login = Login::new(&fleet);
    let valid = json!({"token": login.admin_token(), "expirationTimestamp": "2001-01-01T00:00:00Z"});
    login.plugin_returns(valid.clone());
    login.save_plugin();
    let kubeconfig = format!("--kubeconfig={}", login.path("kubeconfig").display());
    let mut standby = fleet.another_manager(&fleet.hub, &[&kubeconfig]);
    standby.until_ready();

    for (status, cause) in [(json!({}), "neither a token"), (valid.with(json!({"token": "revoked"})), "Unauthorized")] {
        login.plugin_returns(status);
        eventually(cause, || {
            let (code, text) = standby.probe("/readyz").unwrap();
            code == 503 && text.contains("authentication to the hub") && text.contains(cause)
        });
    }
    login.plugin_returns(valid);
    standby.until_ready();
}
