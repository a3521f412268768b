//! PEM files, which may hold several certificates, a key, and text between them.

use pem::{EncodeConfig, LineEnding, Pem};

use crate::{Certificate, Error};

const CERTIFICATE: &str = "CERTIFICATE";
const UNIX_LINES: EncodeConfig = EncodeConfig::new().set_line_ending(LineEnding::LF);

/// The DER of each certificate in a bundle. A bundle that can't be parsed has none.
pub fn from_pem(bundle: &[u8]) -> Vec<Vec<u8>> {
    let blocks = pem::parse_many(bundle).unwrap_or_default().into_iter();
    blocks.filter(|block| block.tag() == CERTIFICATE).map(Pem::into_contents).collect()
}

pub fn to_pem(certificates: &[Vec<u8>]) -> String {
    let blocks: Vec<_> = certificates.iter().map(|der| Pem::new(CERTIFICATE, der.clone())).collect();
    pem::encode_many_config(&blocks, UNIX_LINES)
}

/// The certificates of a user's PEM file and nothing else, in the form that every server reads.
pub fn certificates_in(file: &[u8]) -> Result<String, Error> {
    let certificates = from_pem(&ascii(file));
    if certificates.is_empty() || certificates.iter().any(|der| Certificate::from_der(der).is_none()) {
        return Err(Error::NoCertificate);
    }
    Ok(to_pem(&certificates))
}

/// The private key of a user's PEM file and nothing else, in the form that every server reads.
pub fn private_key_in(file: &[u8]) -> Result<String, Error> {
    Ok(pem::encode_config(&private_key_block(file)?, UNIX_LINES))
}

pub(crate) fn private_key_block(file: &[u8]) -> Result<Pem, Error> {
    let mut blocks = pem::parse_many(ascii(file)).unwrap_or_default().into_iter();
    let key = blocks.find(|block| matches!(block.tag(), "PRIVATE KEY" | "RSA PRIVATE KEY" | "EC PRIVATE KEY"));
    // Only an encrypted key has this header.
    key.filter(|key| key.headers().get("Proc-Type").is_none()).ok_or(Error::NoKey)
}

/// PEM is ASCII, so this drops a byte order mark and undoes the UTF-16 that Windows PowerShell writes.
fn ascii(file: &[u8]) -> Vec<u8> {
    file.iter().copied().filter(|byte| (1..0x80).contains(byte)).collect()
}
