use std::time::Duration;

use jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, DnValue, ExtendedKeyUsagePurpose, IsCa, Issuer,
    KeyIdMethod, KeyPair, KeyUsagePurpose,
};
use x509_cert::der::{Any, Decode, asn1::OctetString};

use super::*;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);
const CA: CaProfile = CaProfile { common_name: "ca", max_path_length: Some(0), digital_signature: false };

fn parse(pem: &str) -> Certificate {
    Certificate::first_in(pem.as_bytes()).unwrap()
}

fn server_certificate(authority: &Authority, host: &str) -> String {
    let validity = Validity::starting(NOW, Duration::ZERO, DAY);
    authority.issue(&LeafProfile::server("server", vec![host.into()]), validity, &Key::generate().unwrap()).unwrap()
}

/// The parameters are written out as the first release set them.
#[test]
fn certificates_keep_the_content_that_releases_stored() {
    let authority = Authority::generate(CA, Validity::UNLIMITED).unwrap();
    let ca_key = KeyPair::from_pem(&authority.key_pem()).unwrap();
    let mut ca = CertificateParams::default();
    ca.distinguished_name.push(DnType::CommonName, "ca");
    ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    assert!(parse(&ca.self_signed(&ca_key).unwrap().pem()).has_same_content(&parse(authority.certificate_pem())));

    let hosts = vec!["a.example.com".to_owned(), "::1".to_owned()];
    let mut leaf = CertificateParams::new(hosts.clone()).unwrap();
    leaf.distinguished_name = DistinguishedName::new();
    leaf.distinguished_name.push(DnType::OrganizationName, "group");
    leaf.distinguished_name.push(DnType::CommonName, "user");
    leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
    leaf.use_authority_key_identifier_extension = true;
    let key = Key::generate().unwrap();
    let stored = parse(&leaf.signed_by(&key.0, &Issuer::new(ca, ca_key)).unwrap().pem());

    let read_back = Authority::read(authority.certificate_pem().as_bytes(), authority.key_pem().as_bytes()).unwrap();
    let profile = LeafProfile { organisation: Some("group"), hosts, ..LeafProfile::client("user") };
    for issuer in [authority, read_back] {
        assert!(parse(&issuer.issue(&profile, Validity::UNLIMITED, &key).unwrap()).has_same_content(&stored));
    }
}

#[test]
fn a_server_is_trusted_only_with_its_ca_for_its_hosts_and_in_its_time() {
    let [ours, other] = [(); 2].map(|()| Authority::generate(CA, Validity::UNLIMITED).unwrap());
    let chain = server_certificate(&ours, "a.example.com");
    let is_trusted = |bundle: &str, at| is_server_chain_trusted(chain.as_bytes(), bundle.as_bytes(), at);
    assert!(is_trusted(&format!("{}{}", other.certificate_pem(), ours.certificate_pem()), NOW));
    assert!(!is_trusted(other.certificate_pem(), NOW));
    assert!(!is_trusted(ours.certificate_pem(), NOW + 2 * DAY));
    assert!(is_valid_for_host(chain.as_bytes(), "a.example.com"));
    assert!(!is_valid_for_host(chain.as_bytes(), "b.example.com"));
}

#[test]
fn a_signing_request_is_read_back_only_on_its_own() {
    let text = signing_request(&Key::generate().unwrap(), "group", "user").unwrap();
    let request = SigningRequest::parse(text.as_bytes()).unwrap();
    assert_eq!(request.subject.organisations, ["group"]);
    assert_eq!(request.subject.common_names, ["user"]);
    assert!(request.is_signed && !request.has_attributes);
    assert!(SigningRequest::parse(text.repeat(2).as_bytes()).is_none());
}

#[test]
fn a_users_ca_is_read_as_their_tools_saved_it() {
    let key = KeyPair::generate().unwrap();
    let mut params = CertificateParams::default();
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
        assert_eq!(authority.certificate_pem(), certificate);
        let leaf = parse(&server_certificate(&authority, "a"));
        assert_eq!(leaf.content().issuer(), parse(&certificate).content().subject());
    }

    let refusal = |certificate: &str, key: &str| Authority::read(certificate.as_bytes(), key.as_bytes()).err().unwrap();
    assert!(matches!(refusal(&sec1, &sec1), Error::NoCertificate));
    assert!(matches!(refusal(&certificate, &certificate), Error::NoKey));
    assert!(matches!(refusal(&not_ca, &sec1), Error::NotAuthority));
    assert!(matches!(refusal(&certificate, &KeyPair::generate().unwrap().serialize_pem()), Error::WrongKey));
}
