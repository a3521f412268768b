//! Turns a member's refusal of a write into a message that is safe for an event or a condition.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;

use crate::{envelope, object::ObjectExt};

const QUOTE_LIMIT: usize = 2000;
/// The shortest Secret value that is hidden. Shorter ones occur in any sentence by chance, and hiding those would give
/// them away.
const SHORTEST_SECRET: usize = 4;

/// Says that `cluster` refused a write of `manifest`, with its message.
pub fn explain_refusal(cluster: &str, manifest: &Value, message: &str) -> String {
    let mut quote = redact(manifest, message);
    quote.truncate(quote.floor_char_boundary(QUOTE_LIMIT));
    if !message.contains("failed calling webhook") {
        return format!("{cluster} refused it: {quote}");
    }
    format!(
        "{cluster} refused it, because its API server could not call one of its own admission webhooks. The fault \
         lies in that member, not in Keelson or in Keelson's DNS. In {cluster}, find the webhook with `kubectl get \
         validatingwebhookconfigurations,mutatingwebhookconfigurations`, and check that its Service exists and has \
         ready pods, and that the API server can resolve and reach it. {cluster} said: {quote}"
    )
}

/// Hides a Secret's values, since validation errors and admission webhooks can quote the object.
pub fn redact(manifest: &Value, message: &str) -> String {
    let manifest = envelope::contents(manifest);
    if manifest.group_kind() != ("", "Secret") {
        return message.into();
    }
    let stored =
        ["data", "stringData"].iter().flat_map(|field| manifest[field].as_object()).flat_map(|map| map.values());
    let mut forms = Vec::new();
    // A number that its author forgot to quote is refused, and so is the likeliest to be quoted back.
    for value in stored.map(|value| value.as_str().map_or_else(|| value.to_string(), Into::into)) {
        let value = value.as_str();
        let decoded = STANDARD.decode(value).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        for text in decoded.into_iter().chain([value.to_owned()]) {
            let quoted = Value::from(text.as_str()).to_string();
            forms.extend([quoted[1..quoted.len() - 1].to_owned(), STANDARD.encode(&text), text.trim().to_owned()]);
        }
    }
    forms.retain(|form| form.len() >= SHORTEST_SECRET);
    forms.sort_by_key(|form| std::cmp::Reverse(form.len()));
    forms.iter().fold(message.into(), |message, form| message.replace(form, "[hidden]"))
}
