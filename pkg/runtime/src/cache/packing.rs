//! Keeps cached objects compressed. A decoded Work takes several times its JSON, and objects of one kind repeat most of
//! each other's text, so each is compressed against a sample of the earlier ones.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Decoder;
use crate::object::{Key, Object};

/// Room for a few objects. Every compression indexes the whole sample anew.
const SAMPLE_LIMIT: usize = 8 * 1024;

/// A version on its way into a table: as subscribers see it, and as it is kept.
pub(super) struct Arrival<T> {
    pub(super) value: Arc<T>,
    pub(super) kept: Kept<T>,
}

impl<T> From<T> for Arrival<T> {
    fn from(value: T) -> Self {
        let value = Arc::new(value);
        Self { kept: Kept::Decoded(value.clone()), value }
    }
}

pub(super) enum Kept<T> {
    Decoded(Arc<T>),
    Packed(Packed, Decoder<T>),
}

impl<T> Kept<T> {
    pub(super) fn value(&self, key: &Key, version: Option<u64>) -> Arc<T> {
        match self {
            Self::Decoded(value) => value.clone(),
            Self::Packed(packed, decode) => {
                let object = Object { key: key.clone(), version, content: packed.content, json: packed.text() };
                Arc::new(decode(object).unwrap_or_else(|_| unreachable!("this text was decoded on its way in")))
            }
        }
    }
}

pub(super) struct Packed {
    bytes: Box<[u8]>,
    sample: Arc<[u8]>,
    length: usize,
    content: u64,
}

impl Packed {
    fn text(&self) -> Box<str> {
        let bytes = lz4_flex::block::decompress_with_dict(&self.bytes, self.length, &self.sample).ok();
        bytes.and_then(|bytes| String::from_utf8(bytes).ok()).expect("it was packed from text, with this sample").into()
    }
}

/// The sample is renewed at the 1st, 2nd, 4th, 8th… object, so it follows a change in what objects look like, and yet
/// the rows can keep only a few dozen old ones alive.
#[derive(Default)]
pub(super) struct Packer(Mutex<(u64, Arc<[u8]>)>);

impl Packer {
    pub(super) fn take_in<T>(&self, object: Object, decode: Decoder<T>) -> serde_json::Result<Arrival<T>> {
        let text = object.json.as_bytes();
        let sample = self.sample_for(text);
        // A copy, since shrinking the compressor's far larger buffer would leave a hole in the heap.
        let bytes = lz4_flex::block::compress_with_dict(text, &sample).as_slice().into();
        let packed = Packed { bytes, sample, length: text.len(), content: object.content };
        Ok(Arrival { value: Arc::new(decode(object)?), kept: Kept::Packed(packed, decode) })
    }

    fn sample_for(&self, text: &[u8]) -> Arc<[u8]> {
        let (count, sample) = &mut *self.0.lock();
        *count += 1;
        if count.is_power_of_two() {
            let text = &text[..text.len().min(SAMPLE_LIMIT)];
            *sample = [&sample[(sample.len() + text.len()).saturating_sub(SAMPLE_LIMIT)..], text].concat().into();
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
        let packer = Packer::default();
        let sizes = [0, 1, 40_000, 3, 900, 5_000].into_iter().cycle().take(40);
        let objects = sizes.map(|size| read(&json!({"metadata": {"name": "a"}, "data": numbers(size)})));
        let arrivals: Vec<Arrival<Value>> = objects.map(|object| packer.take_in(object, typed).unwrap()).collect();
        for Arrival { value, kept } in arrivals {
            assert_eq!(kept.value(&Key::new("", "a"), None), value);
        }
    }

    #[test]
    fn an_object_costs_about_what_sets_it_apart() {
        let packer = Packer::default();
        for n in 0..20 {
            let object = read(&json!({"metadata": {"name": format!("app-{n}")}, "data": numbers(300)}));
            let Kept::Packed(packed, _) = packer.take_in(object, Ok).unwrap().kept else { panic!("not packed") };
            assert!(packed.length > 2000 && packed.bytes.len() < 100, "{n}: {} bytes", packed.bytes.len());
        }
    }
}
