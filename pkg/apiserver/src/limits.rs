//! Bounds what callers can hold at once, each and together.
//!
//! An open request takes one slot, and one more for each 256 KiB that is buffered for it.

use std::{collections::HashMap, sync::Arc};

use http::StatusCode;
use parking_lot::Mutex;

use crate::response::StatusError;

const SLOT_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub(crate) struct Limiter(Arc<Slots>);

struct Slots {
    total: usize,
    per_caller: usize,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    total: usize,
    by_caller: HashMap<Arc<str>, usize>,
}

impl Limiter {
    pub(crate) fn new(total: usize, per_caller: usize) -> Self {
        Self(Arc::new(Slots { total, per_caller, taken: Mutex::default() }))
    }

    pub(crate) fn admit(&self, caller: &str) -> Result<Permit, StatusError> {
        let mut permit = Permit { slots: self.0.clone(), caller: caller.into(), held: 0, uncounted_bytes: 0 };
        permit.take(1)?;
        Ok(permit)
    }
}

/// Gives its slots back when it is dropped.
pub(crate) struct Permit {
    slots: Arc<Slots>,
    caller: Arc<str>,
    held: usize,
    /// What is buffered beyond the slots that are held, which is less than one slot.
    uncounted_bytes: usize,
}

impl Permit {
    /// An empty permit of the same caller, for a buffer that may be dropped sooner.
    pub(crate) fn sibling(&self) -> Self {
        Self { slots: self.slots.clone(), caller: self.caller.clone(), held: 0, uncounted_bytes: 0 }
    }

    /// Accounts for `bytes` more. A permit's first few take no slot, so that a wide fleet's small answers fit.
    pub(crate) fn buffer(&mut self, bytes: usize) -> Result<(), StatusError> {
        let pending = self.uncounted_bytes + bytes;
        self.take(pending / SLOT_BYTES)?;
        self.uncounted_bytes = pending % SLOT_BYTES;
        Ok(())
    }

    /// Accounts for exactly `bytes`, in place of all that was held.
    pub(crate) fn resize(&mut self, bytes: usize) -> Result<(), StatusError> {
        if self.held != bytes / SLOT_BYTES {
            *self = self.sibling();
            self.buffer(bytes)?;
        }
        Ok(())
    }

    /// Takes over what `other` holds.
    pub(crate) fn absorb(&mut self, mut other: Self) -> Result<(), StatusError> {
        self.held += std::mem::take(&mut other.held);
        self.buffer(other.uncounted_bytes)
    }

    pub(crate) fn take(&mut self, count: usize) -> Result<(), StatusError> {
        if count == 0 {
            return Ok(());
        }
        let Slots { total, per_caller, taken } = &*self.slots;
        let mut taken = taken.lock();
        let own = taken.by_caller.get(&self.caller).copied().unwrap_or_default() + count;
        let refuse = |message: String| Err(StatusError::new(StatusCode::TOO_MANY_REQUESTS, message));
        if own > *per_caller {
            let mebibytes = (per_caller * SLOT_BYTES) >> 20;
            return refuse(format!(
                "{} is at the limit of {per_caller} open requests or {mebibytes} MiB of unread answers; close some, \
                 or list in pages",
                self.caller
            ));
        }
        if taken.total + count > *total {
            return refuse(format!("the manager is at its limit of {total} open requests; try again later"));
        }
        taken.total += count;
        taken.by_caller.insert(self.caller.clone(), own);
        self.held += count;
        Ok(())
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut taken = self.slots.taken.lock();
        taken.total -= self.held;
        if let Some(own) = taken.by_caller.get_mut(&self.caller) {
            *own -= self.held;
            if *own == 0 {
                taken.by_caller.remove(&self.caller);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_caller_cannot_take_what_the_others_need() {
        let limiter = Limiter::new(5, 3);
        let mut greedy = limiter.admit("greedy").unwrap();
        let mut part = greedy.sibling();
        part.buffer(SLOT_BYTES * 3 / 2).unwrap();
        greedy.buffer(SLOT_BYTES / 2).unwrap();
        greedy.absorb(part).unwrap();
        assert!(limiter.admit("greedy").err().unwrap().message.contains("greedy is at the limit"));

        let others = [limiter.admit("a").unwrap(), limiter.admit("b").unwrap()];
        assert!(limiter.admit("c").err().unwrap().message.contains("the manager is at its limit"));
        drop((greedy, others));
        let taken = limiter.0.taken.lock();
        assert_eq!((taken.total, taken.by_caller.len()), (0, 0));
    }
}
