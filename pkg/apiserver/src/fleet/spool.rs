//! Holds the items of a list, compressed, until every member has answered.
//!
//! Warnings are headers, so nothing can be sent before it is known which members are left out.

use serde_json::Value;

use crate::{limits::Permit, response::StatusError};

const BLOCK_BYTES: usize = 256 << 10;

pub(super) struct Spool {
    /// Each holds whole items, as JSON joined by commas.
    blocks: Vec<Vec<u8>>,
    filling: Vec<u8>,
    permit: Permit,
}

impl Spool {
    pub(super) fn new(permit: Permit) -> Self {
        Self { blocks: Vec::new(), filling: Vec::new(), permit }
    }

    pub(super) fn push(&mut self, item: &Value) -> Result<(), StatusError> {
        if !self.filling.is_empty() {
            self.filling.push(b',');
        }
        serde_json::to_writer(&mut self.filling, item).map_err(|error| StatusError::unavailable(error.to_string()))?;
        if self.filling.len() >= BLOCK_BYTES { self.seal() } else { Ok(()) }
    }

    fn seal(&mut self) -> Result<(), StatusError> {
        if !self.filling.is_empty() {
            let mut block = lz4_flex::compress_prepend_size(&self.filling);
            block.shrink_to_fit();
            self.filling.clear();
            self.permit.buffer(block.len())?;
            self.blocks.push(block);
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<(Blocks, Permit), StatusError> {
        self.seal()?;
        Ok((Blocks(self.blocks.into_iter()), self.permit))
    }
}

/// Yields runs of items, joined by commas.
pub(super) struct Blocks(std::vec::IntoIter<Vec<u8>>);

impl Iterator for Blocks {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        Some(lz4_flex::decompress_size_prepended(&self.0.next()?).expect("the block was compressed by this process"))
    }
}
