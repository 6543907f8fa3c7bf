//! The backends that ragfs brings.

mod s3;

pub use self::s3::{DirectoryMarkerMode, S3Config};
