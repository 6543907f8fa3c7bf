//! Which files are cached, by their names.

/// Why a file of this name is never cached: its content means something only at the moment it is read.
pub fn bypass_reason(name: &str) -> Option<&'static str> {
    match name {
        "enqueue" | "dequeue" | "peek" | "ack" => Some("control-file"),
        "heartbeat" | "lease" | "cursor" | "offset" | "pid" => Some("transient-file"),
        _ if name.starts_with(".exact.ovlock.") => Some("lock-file"),
        _ => [".ovlock", ".lock", ".lck"]
            .iter()
            .any(|suffix| name.ends_with(suffix))
            .then_some("lock-file"),
    }
}

/// Whether a file of this name is a directory's summary, which agents read far more than the rest.
pub fn is_summary(name: &str) -> bool {
    matches!(name, ".abstract.md" | ".overview.md")
}
