use rcgen::{BasicConstraints, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, date_time_ymd};

use super::*;
use crate::client::tls::ClientIdentity;

fn mark_as_ca(params: &mut CertificateParams) {
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
}

/// Each has the same name, so that only a signature tells them apart.
fn authority() -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "authority");
    mark_as_ca(&mut params);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

#[tokio::test]
async fn a_server_is_trusted_if_its_certificate_or_its_authority_is_in_the_bundle() {
    type Edit = fn(&mut CertificateParams);
    let faults: [(Edit, Option<&str>); 5] = [
        (|_| {}, None),
        (|params| params.not_after = date_time_ymd(2001, 1, 1), Some("has expired")),
        (|params| params.not_before = date_time_ymd(4000, 1, 1), Some("is not valid yet")),
        (|params| params.subject_alt_names.clear(), Some("not valid for name")),
        (|params| params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth], Some("not for server")),
    ];
    let issuer = authority();
    let stranger = authority();
    let key = KeyPair::generate().unwrap();
    for mark in [|_| {}, mark_as_ca] as [Edit; 2] {
        for (fault, problem) in faults {
            let mut params = for_loopback();
            mark(&mut params);
            fault(&mut params);
            let issued = params.signed_by(&key, &issuer).unwrap();
            let own = params.self_signed(&key).unwrap();
            for (served, trusted) in [(&issued, issuer.der()), (&issued, issued.der()), (&own, own.der())] {
                let mut peer = Peer::start(served.der(), &key, &[Reaction::Answer]).await;
                peer.config.root_cert = Some(vec![stranger.der().to_vec(), trusted.to_vec()]);
                match (peer.post().await, problem) {
                    (Ok(_), None) => {}
                    (Err(error), Some(problem)) if error.contains(problem) => continue,
                    (outcome, _) => panic!("expected {problem:?} for {:?}, got {outcome:?}", params.is_ca),
                }
                peer.config.root_cert = Some(vec![stranger.der().to_vec()]);
                let error = peer.post().await.unwrap_err();
                assert_eq!(error, "the server's certificate is not signed by a trusted certificate authority");
                peer.config.accept_invalid_certs = true;
                assert_eq!(peer.post().await, Ok(StatusCode::OK));
            }
        }
    }
}

/// Removes the version field, whose absence means version 1. That breaks the signature, which only a server checks.
fn as_version_1(certificate: &[u8]) -> Vec<u8> {
    let [0x30, 0x82, a, b, 0x30, 0x82, c, d, 0xA0, 3, 2, 1, 2, rest @ ..] = certificate else {
        panic!("both lengths must take two bytes");
    };
    let header = |length: [u8; 2]| [[0x30, 0x82], (u16::from_be_bytes(length) - 5).to_be_bytes()].concat();
    [&header([*a, *b]), &header([*c, *d]), rest].concat()
}

#[test]
fn a_client_certificate_may_be_of_version_1_and_must_have_its_key() {
    let key = KeyPair::generate().unwrap();
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "a".repeat(64));
    let chain = keelson_pki::bundle::to_pem(&[as_version_1(params.self_signed(&key).unwrap().der())]);
    let problem = |key: &str| ClientIdentity::from_pem(chain.as_bytes(), key.as_bytes()).err().map(|it| it.to_string());
    let parameters = "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n";
    assert_eq!(problem(&format!("{parameters}{}", key.serialize_pem())), None);
    for (key, cause) in [
        (KeyPair::generate().unwrap().serialize_pem(), "does not belong to the client certificate"),
        (key.serialize_pem().replace("PRIVATE", "ENCRYPTED PRIVATE"), "is encrypted"),
        (parameters.replace("EC PARAMETERS", "PRIVATE KEY"), "is not supported"),
        (parameters.into(), "is not a private key"),
    ] {
        assert!(problem(&key).is_some_and(|problem| problem.contains(cause)), "{cause}: {:?}", problem(&key));
    }
}
