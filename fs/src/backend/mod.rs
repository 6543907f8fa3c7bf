//! The backends that ragfs brings.

mod s3;

pub use self::s3::{DirectoryMarkerMode, S3Config};

mod local;

pub use local::LocalFs;
