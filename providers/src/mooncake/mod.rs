//! The `mooncake` provider: what Mooncake Store's calls and codes mean for a cache.

#[allow(unsafe_code, reason = "it loads a C library")]
mod api;
#[allow(unsafe_code, reason = "it calls a C library")]
mod client;

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use bytes::Bytes;
use url::Url;

use self::api::Api;
use self::client::{Client, Code};
use crate::native::{Backoff, Name, Profile, Result, Sdk, reach};
use crate::{MooncakeConfig, NativeProvider, OpenError, ProviderError};

const NO_SPACE: Code = -200;
/// From a get, it means that the buffer is too small.
const INVALID_PARAMS: Code = -600;
const NO_USABLE_REPLICA: Code = -702;
const UNFINISHED: Code = -703;
const NOT_FOUND: Code = -704;
const LEASE_EXPIRED: Code = -707;
/// The master is copying or moving the object.
const BEING_MOVED: Code = -708;
/// The client that held the object has gone.
const TRANSFER_FAILED: Code = -800;
const WRONG_CHECKSUM: Code = -801;
const RPC_FAILED: Code = -900;
const RPC_TIMED_OUT: Code = -901;

/// The master evicts every 10 ms, and refuses puts until it has.
const EVICTION_WAIT: Duration = Duration::from_millis(10);
const ATTEMPTS: usize = 8;

impl NativeProvider {
    /// Loads the library that `MOONCAKE_STORE_LIBRARY` names, and connects in the background.
    pub fn mooncake(config: &MooncakeConfig) -> Result<Self, OpenError> {
        config.validate()?;
        let (api, config) = (Api::load()?, config.clone());
        let max_frame = (config.local_buffer_size / config.sdk_concurrency) as usize;
        let deadline = Duration::from_millis(config.operation_timeout_ms);
        let threads = config.sdk_concurrency as usize;
        // Each setup that fails leaks some twenty descriptors in the SDK, and logs hundreds of lines.
        let setups = Backoff::default();
        Self::start(Profile { name: "mooncake", threads, deadline, max_frame }, move || {
            reach_services(&config, deadline)?;
            let client = setups.attempt(|| Client::connect(api, &config, max_frame));
            Ok(Arc::new(client.map_err(|code| {
                ProviderError::Unavailable(format!(
                    "Mooncake's setup failed with code {code}, and logged why; check protocol and \
                     the path in metadata_server, and on a machine with only loopback set \
                     MC_TCP_BIND_ADDRESS=127.0.0.1"
                ))
            })?))
        })
    }
}

/// A master that is elected, and metadata that isn't served over HTTP, are left to the SDK.
fn reach_services(config: &MooncakeConfig, timeout: Duration) -> Result<()> {
    if !config.master_server_addr.contains("://") {
        reach("the master", &config.master_server_addr, timeout)?;
    }
    let url = Url::parse(&config.metadata_server).ok().filter(|url| url.scheme() == "http");
    match url.as_ref().and_then(|url| url.host_str().zip(url.port_or_known_default())) {
        Some((host, port)) => reach("the metadata server", &format!("{host}:{port}"), timeout),
        None => Ok(()),
    }
}

impl Sdk for Client {
    fn get(&self, names: &[Name]) -> Result<Vec<Option<Bytes>>> {
        let value = |(name, found): (&Name, _)| match found {
            Ok(bytes) => Ok(Some(bytes)),
            // Alone, it has the whole buffer.
            Err(INVALID_PARAMS) if names.len() > 1 => Ok(self.get(&[*name])?.pop().flatten()),
            Err(
                NOT_FOUND | UNFINISHED | INVALID_PARAMS | LEASE_EXPIRED | TRANSFER_FAILED
                | WRONG_CHECKSUM | NO_USABLE_REPLICA,
            ) => Ok(None),
            Err(code) => Err(failure(code)),
        };
        names.iter().zip(self.get_into_shares(names).map_err(failure)?).map(value).collect()
    }

    /// A put reports success and changes nothing where there is a value, so that goes first.
    ///
    /// It does the same where another write is unfinished. If that one ends, it counts as the
    /// later of the two. If it never does, the key is wedged and misses, until a put like this
    /// one replaces it, which the master allows after 30 s.
    fn put(&self, names: &[Name], frames: &[Vec<u8>]) -> Result<()> {
        self.delete(names)?;
        let mut left: Vec<_> =
            names.iter().copied().zip(frames.iter().map(Vec::as_slice)).collect();
        let mut refusals = 0;
        while !left.is_empty() {
            // A refusal makes the master evict only if there is a segment for each replica.
            let replicas = if refusals == 0 { self.replicas } else { 1 };
            let (codes, count) = (self.put_some(&left, replicas).map_err(failure)?, left.len());
            if let Some(&code) = codes.iter().find(|&&code| code < 0 && code != NO_SPACE) {
                return Err(failure(code));
            }
            let mut codes = codes.into_iter();
            left.retain(|_| codes.next().is_none_or(|code| code == NO_SPACE));
            if left.len() == count {
                refusals += 1;
                if refusals == ATTEMPTS {
                    return Err(failure(NO_SPACE));
                }
                thread::sleep(EVICTION_WAIT);
            }
        }
        Ok(())
    }

    /// The C API removes one key at a time, so a batch first finds those that need it.
    fn delete(&self, names: &[Name]) -> Result<()> {
        let mut left = names.to_vec();
        for _ in 0..ATTEMPTS {
            let mut busy = Vec::new();
            for (name, exists) in left.iter().zip(self.exist(&left).map_err(failure)?) {
                match if exists > 0 { self.remove(name) } else { exists } {
                    0 | NOT_FOUND => {}
                    // Another write has begun, or a copy of the value, which can still be read.
                    UNFINISHED | BEING_MOVED => busy.push(*name),
                    code => return Err(failure(code)),
                }
            }
            if busy.is_empty() {
                return Ok(());
            }
            left = busy;
        }
        Err(failure(UNFINISHED))
    }
}

fn failure(code: Code) -> ProviderError {
    let cause = match code {
        RPC_TIMED_OUT => return ProviderError::Timeout,
        RPC_FAILED => "the master can't be reached",
        NO_SPACE => "no segment has room; check global_segment_size",
        UNFINISHED => "another write to the key is unfinished",
        _ => "a call failed",
    };
    ProviderError::Unavailable(format!("{cause} (Mooncake's code {code})"))
}
