//! The backends that ragfs brings.
