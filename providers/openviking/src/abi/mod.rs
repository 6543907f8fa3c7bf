//! The functions that OpenViking calls.
//!
//! Every `unsafe` here rests on the ABI's rules: a pointer is null or valid for the call, calls
//! may overlap, and `close` comes once and last.

mod host;
mod types;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use self::host::{Allocator, Fault, MAX_ITEMS};
use self::types::{Buf, Host, OptBuf, Out, SetOptions, Span, Status, Table, VERSION};
use crate::cache::Cache;
use crate::params::Params;

const CREATE_DEADLINE: Duration = Duration::from_secs(120);
const CLOSE_DEADLINE: Duration = Duration::from_secs(30);
const STORED: u8 = 0;

struct Plugin {
    cache: Cache,
    host: Allocator,
    /// A set or delete has failed, so the ledger may vouch for an old value.
    is_spoilt: AtomicBool,
}

#[unsafe(no_mangle)]
extern "C" fn openviking_cache_provider_v1() -> &'static Table<Plugin> {
    const SIZE: usize = size_of::<Table<Plugin>>();
    &Table {
        version: VERSION,
        size: SIZE,
        create,
        ping,
        close,
        get,
        set,
        del,
        mget,
        others: [None; 18],
    }
}

unsafe extern "C" fn create(
    host: *const Host,
    json: Buf,
    handle: Out<*mut Plugin>,
    error: Out<Buf>,
) -> Status {
    // SAFETY: the ABI's rules.
    let (host, json) = unsafe { (Allocator::of(host), json.items()) };
    let Some(host) = host else { return Status::BadArgument };
    host.guard(error, || {
        let (json, handle) = json.zip(handle).ok_or_else(Fault::null)?;
        let params = Params::parse(json)
            .map_err(|fault| Fault(Status::BadArgument, format!("cache.params: {fault}")))?;
        let cache = within(CREATE_DEADLINE, move || Cache::open(&params))?;
        handle.write(Box::into_raw(Box::new(Plugin { cache, host, is_spoilt: false.into() })));
        Ok(())
    })
}

extern "C" fn ping(plugin: Option<&Plugin>, error: Out<Buf>) -> Status {
    call(plugin, error, |it| it.cache.ping().map_err(|fault| Fault(Status::Unavailable, fault)))
}

extern "C" fn close(plugin: Option<Box<Plugin>>, error: Out<Buf>) -> Status {
    let Some(plugin) = plugin else { return Status::BadArgument };
    plugin.host.guard(error, || {
        within(CLOSE_DEADLINE, move || {
            if plugin.is_spoilt.load(Relaxed) { Ok(()) } else { plugin.cache.close() }
        })
    })
}

unsafe extern "C" fn get(
    plugin: Option<&Plugin>,
    key: Buf,
    value: Out<OptBuf>,
    error: Out<Buf>,
) -> Status {
    call(plugin, error, |plugin| {
        // SAFETY: the ABI's rules.
        let (key, value) = unsafe { key.items() }.zip(value).ok_or_else(Fault::null)?;
        value.write(plugin.host.value(plugin.cache.get(&[key]).pop().flatten()));
        Ok(())
    })
}

unsafe extern "C" fn mget(
    plugin: Option<&Plugin>,
    start: *const Buf,
    len: usize,
    values: Out<Span<OptBuf>>,
    error: Out<Buf>,
) -> Status {
    call(plugin, error, |plugin| {
        if len > MAX_ITEMS {
            return Err(Fault(Status::BadArgument, format!("mget takes at most {MAX_ITEMS} keys")));
        }
        // SAFETY: the ABI's rules.
        let (keys, values) = unsafe { keys(start, len) }.zip(values).ok_or_else(Fault::null)?;
        values.write(plugin.host.values(plugin.cache.get(&keys))?);
        Ok(())
    })
}

unsafe extern "C" fn set(
    plugin: Option<&Plugin>,
    key: Buf,
    value: Buf,
    options: SetOptions,
    result: Out<u8>,
    error: Out<Buf>,
) -> Status {
    change(plugin, error, |cache| {
        // SAFETY: the ABI's rules.
        let pair = unsafe { key.items().zip(value.items()) };
        let ((key, value), result) = pair.zip(result).ok_or_else(Fault::null)?;
        cache.set(key, value, ttl(&options)?);
        result.write(STORED);
        Ok(())
    })
}

unsafe extern "C" fn del(
    plugin: Option<&Plugin>,
    start: *const Buf,
    len: usize,
    removed: Out<u64>,
    error: Out<Buf>,
) -> Status {
    change(plugin, error, |cache| {
        // SAFETY: the ABI's rules.
        let (keys, removed) = unsafe { keys(start, len) }.zip(removed).ok_or_else(Fault::null)?;
        removed.write(cache.delete(&keys) as u64);
        Ok(())
    })
}

fn call(
    plugin: Option<&Plugin>,
    error: Out<Buf>,
    work: impl FnOnce(&Plugin) -> Result<(), Fault>,
) -> Status {
    plugin.map_or(Status::BadArgument, |plugin| plugin.host.guard(error, || work(plugin)))
}

/// After an error OpenViking avoids the key, but only until it ends. So the next start is cold.
fn change(
    plugin: Option<&Plugin>,
    error: Out<Buf>,
    work: impl FnOnce(&Cache) -> Result<(), Fault>,
) -> Status {
    let status = call(plugin, error, |plugin| work(&plugin.cache));
    if let Some(plugin) = plugin.filter(|_| !matches!(status, Status::Ok)) {
        plugin.is_spoilt.store(true, Relaxed);
    }
    status
}

/// # Safety
/// As for [`Span::items`], of the array and of each key.
unsafe fn keys<'a>(start: *const Buf, len: usize) -> Option<Vec<&'a [u8]>> {
    // SAFETY: the caller's promise.
    unsafe { Span { start, len }.items()?.iter().map(|key| key.items()).collect() }
}

fn ttl(options: &SetOptions) -> Result<Option<Duration>, Fault> {
    match (options.condition, options.keep_ttl, options.expiration_ms) {
        (0, 0, -1) => Ok(None),
        (0, 0, millis @ 0..) => Ok(Some(Duration::from_millis(millis as u64))),
        (0, 0, _) => Err(Fault(Status::BadArgument, "the expiration is negative".into())),
        _ => Err(Fault(Status::Unsupported, "set takes no condition and no keep_ttl".into())),
    }
}

/// Runs work that blocks on a disk. Its thread is joined, unless it is stuck.
fn within<T: Send + 'static>(
    deadline: Duration,
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, Fault> {
    let (alive, ended) = mpsc::channel::<()>();
    let thread = thread::Builder::new().name("ragfs-plug-in".into()).spawn(move || {
        let _alive = alive;
        work()
    });
    let thread = thread
        .map_err(|error| Fault(Status::Internal, format!("cannot start a thread: {error}")))?;
    if ended.recv_timeout(deadline) == Err(RecvTimeoutError::Timeout) {
        return Err(Fault(Status::Timeout, format!("the provider is stuck after {deadline:?}")));
    }
    let outcome = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    outcome.map_err(|fault| Fault(Status::Unavailable, fault))
}
