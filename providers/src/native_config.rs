//! The settings of the providers on native SDKs.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use crate::OpenError;

const MIB: u64 = 1 << 20;
const HOUR_MS: u64 = 3_600_000;
const THREADS: RangeInclusive<u64> = 1..=256;

/// The `mooncake` provider's settings.
#[derive(Clone, PartialEq, Eq)]
pub struct MooncakeConfig {
    /// This process's name among Mooncake's clients.
    pub local_hostname: String,
    /// The metadata service's URL, or `P2PHANDSHAKE`.
    pub metadata_server: String,
    /// The master's `host:port`, or the URL of the service that elects one.
    pub master_server_addr: String,
    /// The transport, such as `tcp` or `rdma`.
    pub protocol: String,
    /// The RDMA devices. With none, the SDK finds them.
    pub device_name: String,
    /// The bytes that this process lends to the pool.
    pub global_segment_size: u64,
    /// The bytes that values pass through, split among the threads.
    pub local_buffer_size: u64,
    /// The copies of each object, as far as there are segments for them.
    pub replica_num: u64,
    /// The threads that call the SDK.
    pub sdk_concurrency: u64,
    /// The time for a call, with its wait for a thread.
    pub operation_timeout_ms: u64,
}

/// The `yuanrong` provider's settings.
#[derive(Clone, PartialEq, Eq)]
pub struct YuanrongConfig {
    /// The worker's host.
    pub host: String,
    /// The worker's port.
    pub port: u64,
    /// The time for an attempt to connect.
    pub connect_timeout_ms: u64,
    /// The time for a call, with its wait for a thread. 0 stands for `connect_timeout_ms`.
    pub request_timeout_ms: u64,
    /// The threads that call the SDK.
    pub sdk_concurrency: u64,
}

impl Default for MooncakeConfig {
    fn default() -> Self {
        Self {
            local_hostname: "127.0.0.1".into(),
            metadata_server: "http://127.0.0.1:8080/metadata".into(),
            master_server_addr: "127.0.0.1:50051".into(),
            protocol: "tcp".into(),
            device_name: String::new(),
            global_segment_size: 512 * MIB,
            local_buffer_size: 128 * MIB,
            replica_num: 2,
            sdk_concurrency: 4,
            operation_timeout_ms: 5000,
        }
    }
}

impl Default for YuanrongConfig {
    fn default() -> Self {
        Self {
            host: "127.0.0.1".into(),
            port: 31501,
            connect_timeout_ms: 5000,
            request_timeout_ms: 5000,
            sdk_concurrency: 4,
        }
    }
}

impl MooncakeConfig {
    /// Checks the settings. It loads and contacts nothing.
    pub fn validate(&self) -> Result<(), OpenError> {
        let check = Check("mooncake");
        check.word("local_hostname", &self.local_hostname)?;
        check.word("metadata_server", &self.metadata_server)?;
        check.word("master_server_addr", &self.master_server_addr)?;
        let port = self.master_server_addr.rsplit_once(':').map(|(_, port)| port.parse::<u16>());
        if !self.master_server_addr.contains("://") && !matches!(port, Some(Ok(1..))) {
            return check.refuse("master_server_addr", "host:port, such as 127.0.0.1:50051");
        }
        check.word("protocol", &self.protocol)?;
        if self.protocol.contains(char::is_uppercase) {
            return check.refuse("protocol", "in lower case, such as tcp or rdma");
        } else if self.device_name.contains('\0') {
            return check.refuse("device_name", "free of NUL characters");
        } else if (1..16 * MIB).contains(&self.global_segment_size) {
            return check.refuse("global_segment_size", "0, or at least 16 MiB");
        }
        check.within("sdk_concurrency", self.sdk_concurrency, THREADS)?;
        if !(self.sdk_concurrency * MIB..=16_384 * MIB).contains(&self.local_buffer_size) {
            return check.refuse("local_buffer_size", "from sdk_concurrency times 1 MiB to 16 GiB");
        }
        check.within("replica_num", self.replica_num, 1..=64)?;
        check.within("operation_timeout_ms", self.operation_timeout_ms, 1..=HOUR_MS)
    }
}

impl YuanrongConfig {
    /// Checks the settings. It contacts nothing.
    pub fn validate(&self) -> Result<(), OpenError> {
        let check = Check("yuanrong");
        check.word("host", &self.host)?;
        // An IPv6 address has two colons or more.
        if self.host.matches(':').count() == 1 || self.host.contains('/') {
            return check.refuse("host", "a name or an address alone, with the port in `port`");
        }
        check.within("port", self.port, 1..=65_535)?;
        // The SDK refuses less.
        check.within("connect_timeout_ms", self.connect_timeout_ms, 500..=HOUR_MS)?;
        check.within("request_timeout_ms", self.request_timeout_ms, 0..=HOUR_MS)?;
        check.within("sdk_concurrency", self.sdk_concurrency, THREADS)
    }

    pub(crate) fn deadline_ms(&self) -> u64 {
        if self.request_timeout_ms == 0 { self.connect_timeout_ms } else { self.request_timeout_ms }
    }
}

/// Checks the settings of the provider of this name.
struct Check(&'static str);

impl Check {
    /// The SDKs log their addresses, so none may hold a login.
    fn word(&self, key: &'static str, text: &str) -> Result<(), OpenError> {
        if text.is_empty() || text.contains(|c: char| c == '@' || !c.is_ascii_graphic()) {
            return self.refuse(key, "one word of ASCII, with no spaces and no credentials");
        }
        Ok(())
    }

    fn within(&self, key: &'static str, n: u64, to: RangeInclusive<u64>) -> Result<(), OpenError> {
        if to.contains(&n) {
            return Ok(());
        }
        self.refuse(key, format_args!("from {} to {}", to.start(), to.end()))
    }

    fn refuse(&self, key: &'static str, expected: impl Display) -> Result<(), OpenError> {
        Err(OpenError::NativeSetting { provider: self.0, key, expected: expected.to_string() })
    }
}

/// Shows no address, as one may hold a password by mistake.
impl fmt::Debug for MooncakeConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MooncakeConfig").field("protocol", &self.protocol).finish_non_exhaustive()
    }
}

/// Shows no host, as it may hold a password by mistake.
impl fmt::Debug for YuanrongConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("YuanrongConfig").field("port", &self.port).finish_non_exhaustive()
    }
}
