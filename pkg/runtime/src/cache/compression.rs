//! Keeps cached objects compressed. A decoded Work takes several times its JSON, and objects of one kind repeat most of
//! each other's text, so each is compressed against a sample of the earlier ones.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{
    Decoder,
    chunks::{self, Chunk},
};
use crate::object::{Key, Object};

/// Room for a few objects. A larger sample would slow every compression, since each one indexes all of it.
const SAMPLE_LIMIT: usize = 8 * 1024;
/// A sample is of little use to a longer text, which is kept in [`chunks`].
pub(super) const LARGE_OBJECT_BYTES: usize = 64 << 10;

/// A new version of an object, both decoded for subscribers and in the form that the table stores.
pub(super) struct CacheEntry<T> {
    pub(super) value: Arc<T>,
    pub(super) stored: Stored<T>,
}

impl<T> From<T> for CacheEntry<T> {
    fn from(value: T) -> Self {
        let value = Arc::new(value);
        Self { stored: Stored::Decoded(value.clone()), value }
    }
}

pub(super) enum Stored<T> {
    Decoded(Arc<T>),
    Compressed(Compressed, Decoder<T>),
}

impl<T> Stored<T> {
    /// The length of its JSON. That of a decoded object is not known.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Decoded(_) => 0,
            Self::Compressed(compressed, _) => compressed.length,
        }
    }

    pub(super) fn value(&self, key: &Key, version: Option<u64>) -> Arc<T> {
        match self {
            Self::Decoded(value) => value.clone(),
            Self::Compressed(compressed, decode) => {
                let object = Object {
                    key: key.clone(),
                    version,
                    hash_without_status: compressed.hash_without_status,
                    json: compressed.text(),
                };
                Arc::new(decode(object).unwrap_or_else(|_| unreachable!("this text was decoded on its way in")))
            }
        }
    }
}

pub(super) struct Compressed {
    form: Form,
    length: usize,
    hash_without_status: u64,
}

enum Form {
    AgainstSample { bytes: Box<[u8]>, sample: Arc<[u8]> },
    Chunks(Box<[Arc<Chunk>]>),
}

impl Compressed {
    fn text(&self) -> Box<str> {
        let bytes = match &self.form {
            Form::AgainstSample { bytes, sample } => {
                lz4_flex::block::decompress_with_dict(bytes, self.length, sample).ok()
            }
            Form::Chunks(chunks) => chunks::join(chunks, self.length),
        };
        bytes.and_then(|bytes| String::from_utf8(bytes).ok()).expect("it was compressed from text").into()
    }
}

/// The sample is renewed at the 1st, 2nd, 4th, 8th… object. So it adapts when the objects change, and yet only a few
/// dozen samples ever exist, which matters because each object keeps the one that it was compressed with.
#[derive(Default)]
pub(super) struct Compressor(Mutex<Sampling>);

#[derive(Default)]
struct Sampling {
    objects_seen: u64,
    sample: Arc<[u8]>,
}

impl Compressor {
    pub(super) fn make_entry<T>(&self, object: Object, decode: Decoder<T>) -> serde_json::Result<CacheEntry<T>> {
        let text = object.json.as_bytes();
        let form = if text.len() > LARGE_OBJECT_BYTES {
            Form::Chunks(chunks::split(text))
        } else {
            let sample = self.sample_for(text);
            // A copy, since shrinking the compressor's far larger buffer would leave a hole in the heap.
            Form::AgainstSample { bytes: lz4_flex::block::compress_with_dict(text, &sample).as_slice().into(), sample }
        };
        let compressed = Compressed { form, length: text.len(), hash_without_status: object.hash_without_status };
        Ok(CacheEntry { value: Arc::new(decode(object)?), stored: Stored::Compressed(compressed, decode) })
    }

    fn sample_for(&self, text: &[u8]) -> Arc<[u8]> {
        let Sampling { objects_seen, sample } = &mut *self.0.lock();
        *objects_seen += 1;
        if objects_seen.is_power_of_two() {
            let text = &text[..text.len().min(SAMPLE_LIMIT)];
            let excess = (sample.len() + text.len()).saturating_sub(SAMPLE_LIMIT);
            *sample = [&sample[excess..], text].concat().into();
        }
        sample.clone()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{cache::typed, object::tests::read};

    fn numbers(count: usize) -> String {
        (0..count).map(|n| format!("é{}", n * 7919)).collect()
    }

    #[test]
    fn every_object_comes_back_whole_whatever_became_of_its_sample() {
        let compressor = Compressor::default();
        let sizes = [0, 1, 40_000, 3, 900, 5_000].into_iter().cycle().take(40);
        let objects = sizes.map(|size| read(&json!({"metadata": {"name": "a"}, "data": numbers(size)})));
        let entries: Vec<CacheEntry<Value>> =
            objects.map(|object| compressor.make_entry(object, typed).unwrap()).collect();
        for CacheEntry { value, stored } in entries {
            assert_eq!(stored.value(&Key::new("", "a"), None), value);
        }
    }

    #[test]
    fn similar_objects_compress_to_little_more_than_their_differences() {
        let compressor = Compressor::default();
        for n in 0..20 {
            let object = read(&json!({"metadata": {"name": format!("app-{n}")}, "data": numbers(300)}));
            let stored = compressor.make_entry(object, Ok).unwrap().stored;
            let Stored::Compressed(Compressed { form: Form::AgainstSample { bytes, .. }, length, .. }, _) = stored
            else {
                panic!("not compressed against a sample")
            };
            assert!(length > 2000 && bytes.len() < 100, "{n}: {} bytes", bytes.len());
        }
    }
}
