//! What a native SDK is reduced to.

use std::io;
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use bytes::Bytes;

use super::{Name, Result};
use crate::ProviderError;

/// The most keys in one call, well within either SDK's limits.
pub const MAX_BATCH: usize = 256;

/// A connected client. Each call blocks, and has from 1 to 256 distinct names.
pub trait Sdk: Send + Sync + 'static {
    /// What is stored under each name, unchecked.
    fn get(&self, names: &[Name]) -> Result<Vec<Option<Bytes>>>;

    /// Replaces what is under each name. No frame is empty.
    fn put(&self, names: &[Name], frames: &[Vec<u8>]) -> Result<()>;

    /// Removes those that are there.
    fn delete(&self, names: &[Name]) -> Result<()>;
}

/// Fails if nothing listens at `addr`. An SDK takes far longer to find that, and doesn't say why.
pub fn reach(what: &str, addr: &str, timeout: Duration) -> Result<()> {
    let connect = || {
        let mut outcome = Err(io::Error::other("the name has no address"));
        for addr in addr.to_socket_addrs()? {
            outcome = outcome.or_else(|_| TcpStream::connect_timeout(&addr, timeout));
        }
        outcome.map(drop)
    };
    let unreachable = |error| format!("cannot reach {what} at {addr}: {error}");
    connect().map_err(|error| ProviderError::Unavailable(unreachable(error)))
}
