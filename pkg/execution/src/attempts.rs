//! One write to a member, in the forms that are worth trying.

use keelson_runtime::api;
use serde_json::Value;

/// A further form is sent only if the member calls the one before it invalid.
pub(crate) struct Attempts {
    /// With the hub's node ports, which may be taken in the member or be outside its range.
    pub(crate) preferred: Option<Value>,
    pub(crate) main: Value,
    /// Without the member's own fields, one of which may contradict the hub's edit.
    pub(crate) last_resort: Option<Value>,
}

impl Attempts {
    /// If every form is refused, the error is the main one's.
    pub(crate) async fn send<T, Sent>(self, send: impl Fn(Value) -> Sent) -> Result<T, api::Error>
    where
        Sent: Future<Output = Result<T, api::Error>>,
    {
        if let Some(preferred) = self.preferred {
            match send(preferred).await {
                Err(error) if is_invalid(&error) => {}
                outcome => return outcome,
            }
        }
        let refusal = match send(self.main).await {
            Err(error) if is_invalid(&error) => error,
            outcome => return outcome,
        };
        let Some(last_resort) = self.last_resort else { return Err(refusal) };
        send(last_resort).await.map_err(|error| if is_invalid(&error) { refusal } else { error })
    }
}

fn is_invalid(error: &api::Error) -> bool {
    error.status().is_some_and(|status| status.code == 422)
}
