//! The backends that ragfs brings.

mod s3;

#[cfg(feature = "s3")]
pub use self::s3::S3Fs;
pub use self::s3::{DirectoryMarkerMode, S3Config};

mod local;

pub(crate) use self::local::kind_of;
pub use local::LocalFs;
