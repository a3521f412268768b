//! Keeps the text of large objects once for the whole process.
//!
//! A template of a megabyte is in each of its Works and each of its copies too. Its text is cut where its content says,
//! so the same chunks come out whatever surrounds it, and every cache shares them.

use std::sync::{Arc, LazyLock, Weak};

use dashmap::DashMap;
use fastcdc::v2020::FastCDC;

use super::digest::Digest;

const MIN_CHUNK_BYTES: usize = 2 << 10;
const AVERAGE_CHUNK_BYTES: usize = 8 << 10;
const MAX_CHUNK_BYTES: usize = 32 << 10;

static CHUNKS: LazyLock<DashMap<Digest, Weak<Chunk>>> = LazyLock::new(DashMap::new);

pub(super) struct Chunk {
    digest: Digest,
    compressed: Box<[u8]>,
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // The same content may have been stored again meanwhile.
        CHUNKS.remove_if(&self.digest, |_, listed| listed.strong_count() == 0);
    }
}

pub(super) fn split(text: &[u8]) -> Box<[Arc<Chunk>]> {
    let cuts = FastCDC::new(text, MIN_CHUNK_BYTES, AVERAGE_CHUNK_BYTES, MAX_CHUNK_BYTES);
    cuts.map(|cut| shared(&text[cut.offset..][..cut.length])).collect()
}

fn shared(bytes: &[u8]) -> Arc<Chunk> {
    let digest = Digest::of(bytes);
    let mut listed = CHUNKS.entry(digest).or_default();
    listed.upgrade().unwrap_or_else(|| {
        let chunk = Arc::new(Chunk { digest, compressed: lz4_flex::block::compress(bytes).as_slice().into() });
        *listed = Arc::downgrade(&chunk);
        chunk
    })
}

/// `length` is that of the text which was split.
pub(super) fn join(chunks: &[Arc<Chunk>], length: usize) -> Option<Vec<u8>> {
    let mut text = vec![0; length];
    let mut filled = 0;
    for chunk in chunks {
        filled += lz4_flex::block::decompress_into(&chunk.compressed, &mut text[filled..]).ok()?;
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_that_embed_the_same_content_share_nearly_all_of_it_until_the_last_one_goes() {
        let content: String = (0..50_000_u64).map(|n| format!("{:x}", n.wrapping_mul(0x9e37_79b9_7f4a_7c15))).collect();
        let texts = [format!("template {content}"), format!("a Work, with more before it: {content} and after")];
        let [first, second] = texts.each_ref().map(|text| split(text.as_bytes()));
        assert_eq!(join(&second, texts[1].len()).unwrap(), texts[1].as_bytes());
        let own = second.iter().filter(|chunk| Arc::strong_count(chunk) == 1).count();
        assert!(own * 10 < second.len(), "{own} of {}", second.len());

        let digests: Vec<_> = first.iter().map(|chunk| chunk.digest).collect();
        drop(second);
        assert_eq!(join(&first, texts[0].len()).unwrap(), texts[0].as_bytes());
        drop(first);
        assert!(digests.iter().all(|digest| !CHUNKS.contains_key(digest)));
    }
}
