//! How large a stored object may grow. etcd takes 1.5 MiB, of which the annotations may be 256 KiB.

use serde::Serialize;

/// What an object's lists of clusters may take between them. That leaves over 300 KiB for metadata and conditions.
pub const MAX_LISTS_BYTES: usize = 1200 << 10;
/// What one status may say of the clusters. Each change of it is a write of the whole object.
pub const MAX_STATUS_BYTES: usize = 640 << 10;

pub fn json_bytes(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// The first of `entries`, for as long as a JSON list of them stays within `bytes`.
pub fn take_within<T: Serialize>(entries: impl IntoIterator<Item = T>, bytes: usize) -> impl Iterator<Item = T> {
    let mut used = 0;
    entries.into_iter().take_while(move |entry| {
        used += json_bytes(entry) + ",".len();
        used <= bytes
    })
}
