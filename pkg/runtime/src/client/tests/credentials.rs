use std::fs;

use serde_json::{Value, json};

use super::*;

fn config(user: Value) -> Config {
    let mut config = Config::new("https://127.0.0.1:1".parse().unwrap());
    config.auth_info = serde_json::from_value(user).unwrap();
    config
}

fn plugin(script: &str) -> Value {
    json!({"exec": {
        "apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never", "command": "/bin/sh",
        "args": ["-c", script, "plugin", "--secret=hunter2", "hunter3"], "env": [{"name": "KEY", "value": "hunter4"}],
    }})
}

async fn authorization(user: Value) -> Result<String, String> {
    let authenticator = Authenticator::of(&config(user)).map_err(|error| error.to_string())?;
    let credential = authenticator.credential().await.map_err(|error| error.to_string())?;
    Ok(credential.authorization.as_ref().map_or("", |header| header.to_str().unwrap()).into())
}

#[tokio::test]
async fn the_fields_of_a_user_count_in_the_order_of_kubectl() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "filed\r\n").unwrap();
    let cached = json!({"access-token": "cached", "expiry": "2999-01-01T00:00:00Z"});
    let cases = [
        (json!({}), ""),
        (json!({"token": "inline", "username": "", "password": ""}), "Bearer inline"),
        (json!({"token": "inline", "tokenFile": file.path()}), "Bearer filed"),
        (json!({"token": "inline", "tokenFile": "/nonexistent"}), "Bearer inline"),
        (json!({"token": "inline", "exec": plugin("exit 1")["exec"]}), "Bearer inline"),
        (json!({"username": "a", "password": "b"}), "Basic YTpi"),
        (json!({"auth-provider": {"name": "oidc", "config": {"id-token": "opaque"}}}), "Bearer opaque"),
        (json!({"auth-provider": {"name": "gcp", "config": cached}}), "Bearer cached"),
        (plugin(r#"printf '{"status": {"token": "%s"}}' "$KEY""#), "Bearer hunter4"),
    ];
    for (user, expected) in cases {
        assert_eq!(authorization(user.clone()).await.as_deref(), Ok(expected), "{user}");
    }
}

#[tokio::test]
async fn a_refusal_names_its_cause_and_no_secret() {
    let cases = [
        (
            plugin(r#"echo "bad usage: $* $KEY" >&2; exit 3"#),
            "failed (exit status: 3): bad usage: --secret=*** *** ***",
        ),
        (plugin("echo $KEY"), "did not print an ExecCredential in JSON"),
        (plugin("echo {}"), "returned neither a token nor a client certificate"),
        (plugin(r#"echo '{"status": {"clientKeyData": "hunter5"}}'"#), "must be given together"),
        (plugin(r#"echo '{"status": {"token": "a", "expirationTimestamp": "soon"}}'"#), "no RFC 3339 time"),
        (json!({"exec": {"command": "/nonexistent", "installHint": "Ask\nus."}}), "was not found: Ask us."),
        (json!({"token": "hunter\u{1}"}), "a character that no HTTP header may have"),
        (json!({"auth-provider": {"name": "other"}}), "use an exec plugin"),
        (json!({"auth-provider": {"name": "oidc"}}), "no refresh-token; log in again"),
    ];
    for (user, cause) in cases {
        let error = authorization(user).await.unwrap_err();
        assert!(error.contains(cause) && !error.contains("hunter"), "{error}");
    }
}

#[tokio::test]
async fn connections_share_one_run_of_a_plugin() {
    let runs = tempfile::NamedTempFile::new().unwrap();
    let script = format!(r#"echo "$KUBERNETES_EXEC_INFO" >> {:?}; echo '{{"status": {{"token": "a"}}}}'"#, runs.path());
    futures::future::try_join_all((0..20).map(|_| authorization(plugin(&script)))).await.unwrap();
    let only_run: Value = serde_json::from_slice(&fs::read(&runs).unwrap()).unwrap();
    assert_eq!(only_run["spec"], json!({"interactive": false}));
}
