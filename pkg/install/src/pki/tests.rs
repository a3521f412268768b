use keelson_pki::{Certificate, LeafProfile};

use super::*;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

fn secret_data(certificate: &str, key: &str) -> SecretData {
    [("tls.crt".into(), certificate.into()), ("tls.key".into(), key.into())].into()
}

fn server(host: &str) -> LeafProfile {
    LeafProfile::server("server", vec![host.into()])
}

#[test]
fn a_certificate_is_kept_until_a_third_is_left_or_something_about_it_changes() {
    let now = Timestamp::now();
    let lifetime = 30 * DAY;
    let generated = RootKeys::generate(None, now).unwrap();
    let first = Leaf::keep_or_issue(&generated.hub, &server("a"), lifetime, &SecretData::new(), now).unwrap();
    let stored = secret_data(&first.certificate, &first.key);
    let hub = RootKeys::read(&generated.to_secret_data()).unwrap().hub;
    let is_kept = |authority: &Authority, host, lifetime, stored: &SecretData, days: u32| {
        let leaf = Leaf::keep_or_issue(authority, &server(host), lifetime, stored, now + days * DAY).unwrap();
        leaf.certificate == first.certificate
    };
    assert!(is_kept(&hub, "a", lifetime, &stored, 19));
    assert!(!is_kept(&hub, "a", lifetime, &stored, 20));
    assert!(!is_kept(&hub, "b", lifetime, &stored, 0));
    assert!(!is_kept(&hub, "a", 2 * lifetime, &stored, 0));
    assert!(!is_kept(&RootKeys::generate(None, now).unwrap().hub, "a", lifetime, &stored, 0));
    let with_other_key = secret_data(&first.certificate, &Key::generate().unwrap().to_pem());
    assert!(!is_kept(&hub, "a", lifetime, &with_other_key, 0));

    let renewed = Leaf::keep_or_issue(&hub, &server("a"), lifetime, &stored, now + 20 * DAY).unwrap();
    assert!(Certificate::first_in(renewed.certificate.as_bytes()).unwrap().validity().left(now) > 49 * DAY);
}
