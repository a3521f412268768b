//! Digests that stand for a text within one process.

use std::{
    hash::{BuildHasher, RandomState},
    sync::LazyLock,
};

/// 128 bits under keys that only this process knows, so that nobody can make two texts collide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Digest([u64; 2]);

impl Digest {
    pub(super) fn of(bytes: &[u8]) -> Self {
        static KEYS: LazyLock<[RandomState; 2]> = LazyLock::new(Default::default);
        Self(KEYS.each_ref().map(|key| key.hash_one(bytes)))
    }
}
