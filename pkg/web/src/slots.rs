//! How much the view does at once, for everybody and for each user.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::PageError;

/// A number of slots, of which one user can take only a quarter.
pub(crate) struct Slots {
    all: Arc<Semaphore>,
    per_user: usize,
    by_user: Mutex<HashMap<String, Weak<Semaphore>>>,
}

/// One of the [`Slots`], until it is dropped.
pub(crate) struct Slot {
    _of_user: OwnedSemaphorePermit,
    _of_all: OwnedSemaphorePermit,
}

impl Slots {
    pub(crate) fn new(count: usize) -> Self {
        Self { all: Semaphore::new(count).into(), per_user: count.div_ceil(4), by_user: Mutex::default() }
    }

    pub(crate) fn try_take(&self, user: &str) -> Result<Slot, PageError> {
        let _of_user = self.of_user(user).try_acquire_owned().map_err(|_| PageError::Busy)?;
        let _of_all = self.all.clone().try_acquire_owned().map_err(|_| PageError::Busy)?;
        Ok(Slot { _of_user, _of_all })
    }

    pub(crate) async fn take(&self, user: &str) -> Result<Slot, PageError> {
        let _of_user = self.of_user(user).acquire_owned().await.map_err(|_| PageError::Busy)?;
        let _of_all = self.all.clone().acquire_owned().await.map_err(|_| PageError::Busy)?;
        Ok(Slot { _of_user, _of_all })
    }

    fn of_user(&self, user: &str) -> Arc<Semaphore> {
        let mut by_user = self.by_user.lock();
        by_user.retain(|_, share| share.strong_count() > 0);
        by_user.get(user).and_then(Weak::upgrade).unwrap_or_else(|| {
            let share = Arc::new(Semaphore::new(self.per_user));
            by_user.insert(user.into(), Arc::downgrade(&share));
            share
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_user_cannot_take_every_slot() {
        let slots = Slots::new(8);
        let mut taken = Vec::from_iter(["a", "a"].map(|user| slots.try_take(user).unwrap()));
        assert!(slots.try_take("a").is_err());
        taken.extend(["b", "b", "c", "c", "d", "d"].map(|user| slots.try_take(user).unwrap()));
        assert!(slots.try_take("e").is_err());
        taken.remove(0);
        assert!(slots.try_take("a").is_ok());
    }
}
