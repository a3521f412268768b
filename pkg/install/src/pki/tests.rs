use std::time::Duration;

use keelson_core::cluster::registration::x509;
use rcgen::{BasicConstraints, CertificateParams, DnType, DnValue, IsCa, KeyIdMethod};
use x509_cert::der::{Any, Decode, asn1::OctetString};

use super::*;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

fn files(leaf: &Leaf) -> Files {
    [("tls.crt".into(), leaf.certificate.clone().into()), ("tls.key".into(), leaf.key.clone().into())].into()
}

fn server(name: &str) -> Profile {
    Profile { user: "server", names: vec![name.into()], ..Profile::default() }
}

#[test]
fn a_certificate_is_kept_until_a_third_is_left_or_something_about_it_changes() {
    let (now, life) = (Timestamp::now(), 30 * DAY);
    let roots = Roots::read(&Roots::generate(None, now).unwrap().files()).unwrap();
    let first = roots.hub.leaf(&server("a"), life, &Files::new(), now).unwrap();
    let stored = files(&first);
    let is_kept = |authority: &Authority, name, life, stored: &Files, days: u32| {
        authority.leaf(&server(name), life, stored, now + days * DAY).unwrap().certificate == first.certificate
    };
    assert!(is_kept(&roots.hub, "a", life, &stored, 19));
    assert!(!is_kept(&roots.hub, "a", life, &stored, 20));
    assert!(!is_kept(&roots.hub, "b", life, &stored, 0));
    assert!(!is_kept(&roots.hub, "a", 2 * life, &stored, 0));
    assert!(!is_kept(&Roots::generate(None, now).unwrap().hub, "a", life, &stored, 0));
    let other_key =
        Leaf { key: KeyPair::generate().unwrap().serialize_pem(), certificate: first.certificate.clone(), ..first };
    assert!(!is_kept(&roots.hub, "a", life, &files(&other_key), 0));

    let renewed = roots.hub.leaf(&server("a"), life, &stored, now + 20 * DAY).unwrap();
    assert!(x509::leaf(renewed.certificate.as_bytes()).unwrap().1.left(now) > 49 * DAY);
}

#[test]
fn a_users_ca_is_read_as_their_tools_saved_it() {
    let (key, mut params) = (KeyPair::generate().unwrap(), CertificateParams::default());
    let not_ca = params.self_signed(&key).unwrap().pem();
    params.distinguished_name.push(DnType::CountryName, DnValue::PrintableString("NZ".try_into().unwrap()));
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_identifier_method = KeyIdMethod::PreSpecified(vec![1, 2, 3]);
    let certificate = params.self_signed(&key).unwrap().pem();
    let inner: OctetString = Vec::<Any>::from_der(key.serialized_der()).unwrap()[2].decode_as().unwrap();
    let sec1 = pem::encode(&pem::Pem::new("EC PRIVATE KEY", inner.as_bytes()));

    let both = format!("\u{feff}Bag Attributes\n{sec1}\n{certificate}{not_ca}").replace('\n', "\r\n");
    let wide: Vec<_> = both.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for file in [both.as_bytes(), &wide] {
        let authority = Authority::read(file, file).unwrap();
        assert_eq!(authority.certificate(), certificate);
        let leaf = authority.leaf(&server("a"), DAY, &Files::new(), Timestamp::now()).unwrap();
        let (leaf, ca) = (authority::first(&leaf.certificate).unwrap(), authority::first(&certificate).unwrap());
        assert_eq!(leaf.tbs_certificate().issuer(), ca.tbs_certificate().subject());
    }

    let refusal = |certificate: &str, key: &str| Authority::read(certificate.as_bytes(), key.as_bytes()).err().unwrap();
    assert!(matches!(refusal(&sec1, &sec1), Error::NoCertificate));
    assert!(matches!(refusal(&certificate, &certificate), Error::NoKey));
    assert!(matches!(refusal(&not_ca, &sec1), Error::NotAuthority));
    assert!(matches!(refusal(&certificate, &KeyPair::generate().unwrap().serialize_pem()), Error::WrongKey));
}
