//! The server's life: open, listen, serve, drain, close.

mod accept;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod watch;
mod worker;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use bytesize::ByteSize;
use futures_lite::future::block_on;
use ragfs_core::cluster::Contact;
use ragfs_fs::config::{FsConfig, Mount};
use ragfs_host::{OpenError, Options, SizeError, Store};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use self::accept::{Listener, Port, StopSignal};
pub(crate) use self::watch::Watch;
pub(crate) use self::worker::Worker;
use self::worker::Workers;
use crate::Shell;
use crate::budget::Budget;
use crate::cluster::{Cluster, Identity};
use crate::config::{Config, EngineName, Token};
use crate::engine::{Engine, claim};
use crate::error::Fatal;
use crate::http::{Access, Files};
use crate::metrics::Tally;
use crate::resp;
use crate::telemetry::{Spans, Telemetry};

/// The control port has its own allowance, so that a full data port can still be watched.
const CONTROL_CONNECTIONS: usize = 256;
/// Longer than anyone waits, and short enough for any runtime's timer.
const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// What all threads share.
pub(crate) struct Node {
    pub store: Engine,
    /// What the file port serves, if there is a backend.
    pub files: Option<Files>,
    pub cluster: Cluster,
    pub resp: resp::Shared,
    /// What the data and control ports require of clients, if anything.
    pub token: Option<Token>,
    pub max_body_bytes: usize,
    pub body_timeout: Duration,
    pub requests: Arc<Budget>,
    pub uploads: Arc<Budget>,
    /// For large replies, from the read until the client has taken the last byte.
    pub downloads: Arc<Budget>,
    /// Those of the file and RESP ports count too.
    pub data_connections: Arc<Budget>,
    pub ctrl_connections: Arc<Budget>,
    /// One for each worker.
    pub tallies: Box<[Tally]>,
    /// One for each worker, or none if traces are off.
    pub spans: Box<[Spans]>,
}

impl Node {
    /// One with no files and no traces.
    fn new(
        config: &Config,
        store: Engine,
        cluster: Cluster,
        token: Option<Token>,
        threads: usize,
    ) -> Self {
        let limits = config.server.request_limits;
        Self {
            store,
            files: None,
            cluster,
            resp: resp::Shared::new(threads),
            token,
            max_body_bytes: limits.max_body_bytes,
            body_timeout: Duration::from_millis(limits.body_timeout_ms).min(MAX_TIMEOUT),
            requests: Budget::new(limits.max_concurrent_requests).into(),
            uploads: Budget::new(limits.max_inflight_body_bytes).into(),
            downloads: Budget::new(limits.max_inflight_body_bytes).into(),
            data_connections: Budget::new(limits.max_connections).into(),
            ctrl_connections: Budget::new(CONTROL_CONNECTIONS).into(),
            tallies: (0..threads).map(|_| Tally::default()).collect(),
            spans: Box::default(),
        }
    }
}

/// Serves until a signal says to stop. With `files`, the file port is on.
pub(crate) fn run<S: Shell>(
    config: &Config,
    files: Option<&FsConfig>,
    telemetry: &mut Telemetry,
) -> Result<(), Fatal> {
    let server = &config.server;
    let stop = StopSignal::register().map_err(Fatal::io("handle signals"))?;
    raise_file_limit();

    // First, so that a start that fails here has changed nothing.
    let refused =
        |key, addr| move |error| config.error(key, format!("cannot listen on {addr}: {error}"));
    let bind = |port, key, addr| Listener::bind(port, addr).map_err(refused(key, addr));
    let token = config.token()?;
    let access = files.map(|_| Access::new(config)).transpose()?;
    let data = bind(Port::Data, "server.listen_data_addr", server.listen_data_addr)?;
    let (ctrl, gossip) = Listener::bind_control(server.listen_ctrl_addr)
        .map_err(refused("server.listen_ctrl_addr", server.listen_ctrl_addr))?;
    let files_port = files
        .map(|_| bind(Port::Files, "server.listen_files_addr", server.listen_files_addr))
        .transpose()?;
    let resp_port = resp::listen_addr(config)?
        .map(|addr| bind(Port::Resp, "server.listen_resp_addr", addr))
        .transpose()?;
    let store = match config.storage.engine {
        EngineName::Cache2 => Engine::Native(open_store(config)?),
        #[cfg(feature = "foyer")]
        EngineName::Foyer => Engine::Foyer(crate::engine::foyer::Foyer::open(config)?.into()),
    };
    let identity = Identity::advance(&server.dir, &server.cluster_id)
        .map_err(Fatal::io(format!("write the node's identity in {}", server.dir.display())))?;
    if let Some(store) = store.native() {
        claim::clear_if_foreign(store, &identity.node_id.to_string())
            .map_err(Fatal::io("drop the store's old values"))?;
    }
    let mount = files.map(|files| open_mount(files, &store)).transpose()?;
    let files = files
        .zip(mount.as_ref())
        .zip(access)
        .map(|((files, mount), access)| Files::new(files, mount, access, server.dir.clone()));

    let contact = Contact {
        data: server.advertise_data_addr.unwrap_or(data.addr),
        ctrl: server.advertise_ctrl_addr.unwrap_or(ctrl.addr),
    };
    let cluster = Cluster::start(config, identity, token.as_ref(), contact, gossip)
        .map_err(Fatal::io("take part in the cluster"))?;

    let threads =
        server.threads.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let node = Arc::new(Node {
        files,
        spans: telemetry.spans(threads),
        ..Node::new(config, store, cluster, token, threads)
    });
    telemetry.export(&node).map_err(Fatal::io("start the telemetry's thread"))?;
    let workers = Workers::start::<S>(&node, &stop).map_err(Fatal::io("start a worker"))?;
    let (data_addr, ctrl_addr) = (data.addr, ctrl.addr);
    let and_files = files_port.as_ref().map(|port| format!(" and http://{} (files)", port.addr));
    let and_resp = resp_port.as_ref().map(|port| format!(" and redis://{} (resp)", port.addr));
    tracing::info!(
        threads,
        "{} listening on http://{data_addr} (data) and http://{ctrl_addr} (control){}{}",
        S::NAME,
        and_files.unwrap_or_default(),
        and_resp.unwrap_or_default()
    );

    let listeners: Vec<_> = [data, ctrl].into_iter().chain(files_port).chain(resp_port).collect();
    let accepted = accept::until_stopped(&listeners, &stop, &node, &workers);
    node.cluster.stop();
    drop(listeners);
    tracing::info!("stopping");
    let drained = workers.drain();
    if let Some(mount) = mount {
        block_on(mount.close());
    }
    node.store.close().map_err(Fatal::io("close the store"))?;
    accepted.map_err(Fatal::io("accept connections"))?;
    drained.map_err(Fatal::io("go on serving"))?;
    if let Some(store) = node.store.native() {
        tracing::info!("closed warm, with {} entries", store.usage().entries);
    }
    Ok(())
}

pub(crate) fn store_options(config: &Config) -> Options {
    let storage = &config.storage;
    let mut options = Options::new(config.data_dir());
    options.disk_capacity = storage.disk_capacity;
    options.memory_capacity = storage.memory_capacity;
    options.l1_capacity = storage.cache2.l1_capacity;
    options.region_size = storage.cache2.region_size;
    options.append_shards = storage.cache2.append_shards;
    options
}

fn open_store(config: &Config) -> Result<Store, Fatal> {
    let store = Store::open(&store_options(config)).map_err(|error| match error {
        OpenError::Size(error) => explain(config, error),
        error => Fatal::Store(error),
    })?;
    let io = if store.is_direct() { "direct" } else { "buffered" };
    tracing::info!(dir = %config.data_dir().display(), %io, "{}", store.recovery());
    Ok(store)
}

fn open_mount(files: &FsConfig, store: &Engine) -> Result<Mount, Fatal> {
    let mount = files.open(store.native())?;
    tracing::info!("serving {}", mount.describe());
    Ok(mount)
}

/// Puts a size that can't work in the config's terms.
pub(crate) fn explain(config: &Config, error: SizeError) -> Fatal {
    let (setting, given, verdict, bound) = match error {
        SizeError::TooSmall { setting, given, least } => {
            (setting, given, "small: the minimum", least)
        }
        SizeError::TooLarge { setting, given, most } => {
            (setting, given, "large: the maximum", most)
        }
    };
    let size = |bytes| format!("{bytes} bytes ({})", ByteSize(bytes));
    let (section, hint) = match setting {
        "disk_capacity" => ("storage", ", with this region_size and append_shards"),
        "memory_capacity" if given > bound => ("storage", ", as the machine or cgroup has no more"),
        "memory_capacity" => {
            ("storage", ", with this disk_capacity, l1_capacity and append_shards")
        }
        _ => ("storage.cache2", ""),
    };
    let message = match setting {
        "append_shards" => format!("{given} is too {verdict} is {bound}"),
        _ => format!("{} is too {verdict} is {}{hint}", size(given), size(bound)),
    };
    config.error(&format!("{section}.{setting}"), message).into()
}

/// The usual soft limit, 1,024 descriptors, is under `max_connections`.
fn raise_file_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::debug!("cannot raise the limit on open files: {error}");
    }
}
