//! The commands that are clients of a cluster: `get`, `put`, `delete`, `status` and `remove`.

mod args;
mod status;

use std::io::{self, Read};
use std::process::ExitCode;
use std::time::Duration;

use futures_lite::future::block_on;
use ragfs_client::{Builder, Client, Error};
use ragfs_providers::SideRuntime;

pub(super) use self::args::Action;
use self::args::{AnyNode, Entry};
use super::output::{Output, Stop, finish};
use super::remote::{CONTROL, DATA, Remote, WRONG_TOKEN};

/// The largest `region_size`, so no server takes more.
const MAX_VALUE_BYTES: u64 = 1 << 30;

pub(super) fn run(program: &str, action: Action) -> ExitCode {
    let mut out = Output::new();
    let outcome = carry_out(action, &mut out);
    finish(program, outcome.and(out.flush()), 1)
}

fn carry_out(action: Action, out: &mut Output) -> Result<(), Stop> {
    match action {
        Action::Get(entry) => {
            let client = entry.client()?;
            out.bytes(&wait(async move { client.get(&entry.key).await })?.ok_or(Stop::Miss)?)
        }
        Action::Put { entry, ttl } => {
            let (client, value) = (entry.client()?, read_value()?);
            wait(async move {
                match ttl.map(Duration::from_secs) {
                    Some(ttl) => client.put_with_ttl(&entry.key, value, ttl).await,
                    None => client.put(&entry.key, value).await,
                }
            })
        }
        Action::Delete(entry) => {
            let client = entry.client()?;
            wait(async move { client.delete(&entry.key).await })
        }
        Action::Status { node, json } => {
            let client = node.client()?;
            let members = wait(async move { client.status().await })?;
            if json { status::as_json(&members, out) } else { status::as_table(&members, out) }
        }
        Action::Remove { node_id, node } => {
            let client = node.client()?;
            wait(async move { client.remove(&node_id.to_string()).await })
        }
    }
}

impl Entry {
    fn client(&self) -> Result<Client, Stop> {
        client(DATA.find(self.url.as_deref(), self.config_file.as_deref())?, Builder::data_url)
    }
}

impl AnyNode {
    fn client(&self) -> Result<Client, Stop> {
        let remote = CONTROL.find(self.url.as_deref(), self.config_file.as_deref())?;
        client(remote, Builder::control_url)
    }
}

fn client(remote: Remote, with_url: fn(Builder, String) -> Builder) -> Result<Client, Stop> {
    let settings = with_url(Client::builder(), remote.url);
    let settings = match remote.token {
        Some(token) => settings.token(token.expose()),
        None => settings,
    };
    settings.build().map_err(Stop::failed)
}

fn read_value() -> Result<Vec<u8>, Stop> {
    let mut value = Vec::new();
    match io::stdin().lock().take(MAX_VALUE_BYTES).read_to_end(&mut value) {
        Ok(len) if (len as u64) < MAX_VALUE_BYTES => Ok(value),
        Ok(_) => Err(Stop::failed("too large: no server takes a value of 1 GiB")),
        Err(error) => Err(Stop::failed(format_args!("cannot read the input: {error}"))),
    }
}

fn wait<T: Send + 'static>(
    call: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Stop> {
    let runtime = SideRuntime::start("ragfs-client")
        .map_err(|error| Stop::failed(format_args!("cannot start a thread: {error}")))?;
    block_on(runtime.run(call)).expect("the client doesn't panic").map_err(|error| match error {
        Error::Unauthorized => Stop::failed(WRONG_TOKEN),
        error => Stop::failed(error),
    })
}
