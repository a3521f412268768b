//! Callbacks that are registered for as long as their owner keeps a handle.

use std::{
    any::Any,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

/// Keeps one or more callbacks registered. Dropping it unregisters them.
#[must_use]
pub struct Subscription {
    _guard: Box<dyn Any + Send + Sync>,
}

impl Subscription {
    /// Wraps any value that unregisters a callback when it is dropped.
    pub fn new(guard: impl Any + Send + Sync) -> Self {
        Self { _guard: Box::new(guard) }
    }
}

/// A list of callbacks of the type `F`, such as `dyn Fn(&Key) + Send + Sync`.
pub struct Subscribers<F: ?Sized>(Mutex<Arc<[Weak<F>]>>);

impl<F: ?Sized> Default for Subscribers<F> {
    fn default() -> Self {
        Self(Mutex::new(Arc::new([])))
    }
}

impl<F: ?Sized + Send + Sync + 'static> Subscribers<F> {
    pub fn add(&self, callback: Arc<F>) -> Subscription {
        let mut callbacks = self.0.lock();
        let living = callbacks.iter().filter(|callback| callback.strong_count() > 0).cloned();
        *callbacks = living.chain([Arc::downgrade(&callback)]).collect();
        Subscription::new(callback)
    }

    /// Passes each callback to `call`. No lock is held meanwhile, so a callback may subscribe.
    pub fn notify(&self, call: impl Fn(&F)) {
        let callbacks = self.0.lock().clone();
        callbacks.iter().filter_map(Weak::upgrade).for_each(|callback| call(&callback));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_callback_is_called_until_its_subscription_is_dropped() {
        let subscribers = Subscribers::<dyn Fn(u8) + Send + Sync>::default();
        let received = Arc::new(Mutex::new(Vec::new()));
        let sink = received.clone();
        let subscription = subscribers.add(Arc::new(move |number| sink.lock().push(number)));
        subscribers.notify(|callback| callback(1));
        drop(subscription);
        subscribers.notify(|callback| callback(2));
        assert_eq!(*received.lock(), [1]);
    }
}
