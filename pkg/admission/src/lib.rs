//! Keelson's admission server. Internal to Keelson.
