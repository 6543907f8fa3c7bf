//! The `yuanrong` provider, on Yuanrong DataSystem's C++ SDK.

#[allow(unsafe_code, reason = "it calls a C++ library")]
mod bridge;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use cxx::{CxxString, Exception, UniquePtr};

use self::bridge::{Client, Slice};
use crate::native::{Name, Profile, Result, Sdk, reach};
use crate::{NativeProvider, OpenError, ProviderError, YuanrongConfig};

const MAX_FRAME: usize = 64 << 20;

impl NativeProvider {
    /// Connects to a Yuanrong worker in the background.
    pub fn yuanrong(config: &YuanrongConfig) -> Result<Self, OpenError> {
        config.validate()?;
        let profile = Profile {
            name: "yuanrong",
            threads: config.sdk_concurrency as usize,
            deadline: Duration::from_millis(config.deadline_ms()),
            max_frame: MAX_FRAME,
        };
        let (host, port) = (config.host.clone(), config.port as i32);
        let (connect_ms, call_ms) = (config.connect_timeout_ms, config.request_timeout_ms);
        Self::start(profile, move || {
            reach("the worker", &format!("{host}:{port}"), Duration::from_millis(connect_ms))?;
            let client = bridge::connect(&host, port, connect_ms as i32, call_ms as i32);
            Ok(Arc::new(client.map_err(failure)?))
        })
    }
}

impl Sdk for UniquePtr<Client> {
    fn get(&self, names: &[Name]) -> Result<Vec<Option<Bytes>>> {
        let copy = |value: &CxxString| Bytes::copy_from_slice(value.as_bytes());
        let values = self.fetch(&keys(names)).map_err(failure)?;
        Ok(values.iter().map(|value| (!value.is_empty()).then(|| copy(value))).collect())
    }

    fn put(&self, names: &[Name], frames: &[Vec<u8>]) -> Result<()> {
        let values: Vec<_> = frames.iter().map(|bytes| Slice { bytes }).collect();
        self.set(&keys(names), &values).map_err(failure)
    }

    fn delete(&self, names: &[Name]) -> Result<()> {
        self.del(&keys(names)).map_err(failure)
    }
}

fn keys(names: &[Name]) -> Vec<Slice<'_>> {
    names.iter().map(|name| Slice { bytes: name.as_bytes() }).collect()
}

fn failure(exception: Exception) -> ProviderError {
    ProviderError::Unavailable(exception.what().into())
}
