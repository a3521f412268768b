//! Notifies controllers when the rules for some kinds have changed.

use std::sync::{Arc, Weak};

use keelson_api::config::WebhookRule;
use keelson_core::object::Gvk;
use parking_lot::Mutex;

use crate::webhook::covers;

/// The kinds whose rules have changed. Webhook rules have wildcards, so a kind can be tested but the kinds can't be
/// listed.
#[derive(Clone, Debug, Default)]
pub struct AffectedKinds {
    kinds: Vec<Gvk>,
    rules: Vec<WebhookRule>,
}

impl AffectedKinds {
    pub(crate) fn kinds(kinds: impl IntoIterator<Item = Gvk>) -> Self {
        Self { kinds: kinds.into_iter().collect(), ..Self::default() }
    }

    pub(crate) fn rules<'a>(rules: impl IntoIterator<Item = &'a WebhookRule>) -> Self {
        Self { rules: rules.into_iter().cloned().collect(), ..Self::default() }
    }

    /// Whether objects of this kind may now be interpreted differently.
    pub fn includes(&self, gvk: &Gvk) -> bool {
        self.kinds.contains(gvk) || self.rules.iter().any(|rule| covers(rule, &gvk.api_version, &gvk.kind))
    }
}

type Handler = dyn Fn(&AffectedKinds) + Send + Sync;

/// Ends a subscription when it is dropped.
#[must_use]
pub struct ChangeSubscription {
    _handler: Arc<Handler>,
}

/// The handlers to call on a change. They are held weakly, so that dropping a [`ChangeSubscription`] removes its
/// handler.
#[derive(Clone, Default)]
pub(crate) struct Listeners(Arc<Mutex<Vec<Weak<Handler>>>>);

impl Listeners {
    pub(crate) fn add(&self, handler: impl Fn(&AffectedKinds) + Send + Sync + 'static) -> ChangeSubscription {
        let handler: Arc<Handler> = Arc::new(handler);
        let mut handlers = self.0.lock();
        handlers.retain(|handler| handler.strong_count() > 0);
        handlers.push(Arc::downgrade(&handler));
        ChangeSubscription { _handler: handler }
    }

    pub(crate) fn notify(&self, affected: &AffectedKinds) {
        let handlers = self.0.lock().clone();
        handlers.iter().filter_map(Weak::upgrade).for_each(|handler| handler(affected));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listener_is_called_until_it_is_dropped() {
        let listeners = Listeners::default();
        let calls = Arc::new(Mutex::new(Vec::new()));
        let widget = Gvk::new("a/v1", "Widget");
        let gadget = Gvk::new("a/v1", "Gadget");
        let subscription = listeners.add({
            let calls = calls.clone();
            let widget = widget.clone();
            move |affected| calls.lock().push(affected.includes(&widget))
        });
        listeners.notify(&AffectedKinds::kinds([widget.clone()]));
        listeners.notify(&AffectedKinds::kinds([gadget]));
        drop(subscription);
        listeners.notify(&AffectedKinds::kinds([widget]));
        assert_eq!(*calls.lock(), [true, false]);
    }
}
