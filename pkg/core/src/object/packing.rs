//! The stored form of a long list in an annotation: JSON, compressed with DEFLATE and written in base64.

use std::io::Read;

use base64::{Engine, engine::general_purpose::STANDARD};
use flate2::{
    Compression,
    read::{DeflateDecoder, DeflateEncoder},
};
use serde::{Serialize, de::DeserializeOwned};

const MAX_UNPACKED_BYTES: u64 = 32 << 20;
/// A rollout may take 200 of the 256 KiB that annotations have between them.
const MAX_PLAIN_BYTES: usize = 32 << 10;
const MAX_NAME_BYTES: usize = 253;

/// A list or a map as plain JSON, or packed if that would be long.
pub(crate) fn pack_if_long(value: &impl Serialize) -> Option<String> {
    pack_if_longer(value, MAX_PLAIN_BYTES)
}

pub(crate) fn pack_if_longer(value: &impl Serialize, max_plain_bytes: usize) -> Option<String> {
    let plain = serde_json::to_string(value).ok()?;
    if plain.len() <= max_plain_bytes { Some(plain) } else { pack(value) }
}

/// Reads either form that [`pack_if_long`] writes.
pub(crate) fn read<T: DeserializeOwned>(text: &str) -> Option<T> {
    if text.trim_start().starts_with(['[', '{']) { serde_json::from_str(text).ok() } else { unpack(text) }
}

/// Object names joined by commas, or packed if that would be long.
pub(crate) fn pack_names_if_long(names: &[String]) -> Option<String> {
    let plain = names.join(",");
    if plain.len() <= MAX_PLAIN_BYTES { Some(plain) } else { pack(&names) }
}

/// Reads either form that [`pack_names_if_long`] writes. Packed text has no comma, and is longer than any one name.
pub(crate) fn read_names(text: &str) -> Vec<String> {
    if text.len() > MAX_NAME_BYTES && !text.contains(',') {
        return unpack(text).unwrap_or_default();
    }
    text.split(',').filter(|name| !name.is_empty()).map(String::from).collect()
}

pub(crate) fn pack(value: &impl Serialize) -> Option<String> {
    let json = serde_json::to_vec(value).ok()?;
    let mut compressed = Vec::new();
    DeflateEncoder::new(&json[..], Compression::default()).read_to_end(&mut compressed).ok()?;
    Some(STANDARD.encode(compressed))
}

/// `None` if the text is damaged.
pub(crate) fn unpack<T: DeserializeOwned>(text: &str) -> Option<T> {
    let mut json = Vec::new();
    DeflateDecoder::new(&STANDARD.decode(text).ok()?[..]).take(MAX_UNPACKED_BYTES).read_to_end(&mut json).ok()?;
    serde_json::from_slice(&json).ok()
}
