//! Where the cached filesystem keeps its objects. A provider knows keys and
//! bytes, and nothing of paths.

mod provider;
mod side_runtime;

pub use provider::{CacheProvider, Object, ProviderError, Retention};
pub use side_runtime::SideRuntime;
