//! The route table, which traffic keeps fresh with one background task at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use hyper::Method;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use crate::Error;
use crate::address::Address;
use crate::members::{Listing, Table};
use crate::message::Call;
use crate::transport::Transport;

/// How long a table is used before traffic refreshes it…
const REUSE: Duration = Duration::from_secs(10);
/// …and how long if it has been shown to be wrong.
const REUSE_IF_WRONG: Duration = Duration::from_millis(250);
const RETRY_AFTER: Duration = Duration::from_secs(1);
const PEER_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) struct Routes {
    pub transport: Transport,
    bootstrap: Option<Address>,
    state: watch::Sender<State>,
    next_peer: AtomicUsize,
}

struct State {
    /// The control ports that don't come from the table.
    seeds: Vec<Address>,
    /// The last usable one, or an empty one.
    table: Table,
    /// When the last refresh ended, and how.
    last: Option<(Instant, Result<(), Error>)>,
    is_refreshing: bool,
}

impl State {
    /// When the next refresh should begin, if it is time to plan one.
    fn next_refresh(&self, now: Instant, is_wrong: bool) -> Option<Instant> {
        match &self.last {
            _ if self.is_refreshing || self.seeds.is_empty() => None,
            Some((at, Ok(()))) if is_wrong => Some(*at + REUSE_IF_WRONG),
            Some((at, Ok(()))) => (now >= *at + REUSE).then_some(now),
            Some((at, Err(_))) => (now >= *at + RETRY_AFTER).then_some(now),
            None => Some(now),
        }
    }
}

impl Routes {
    pub fn new(transport: Transport, bootstrap: Option<Address>, seeds: Vec<Address>) -> Arc<Self> {
        let state = State { seeds, table: Table::default(), last: None, is_refreshing: false };
        let state = watch::Sender::new(state);
        Arc::new(Self { transport, bootstrap, state, next_peer: 0.into() })
    }

    /// Where to send a key first. It never waits.
    pub fn owner(self: &Arc<Self>, position: u32, now: Instant) -> Option<Address> {
        let state = self.state.borrow();
        let owner = state.table.owner(position).or(self.bootstrap.as_ref()).cloned();
        let is_due = state.next_refresh(now, false).is_some();
        drop(state);
        if is_due {
            self.plan_refresh(false);
        }
        owner
    }

    /// The first known data port that `is_wanted`: the key's owner, a member, or the bootstrap.
    pub fn find(&self, position: u32, is_wanted: impl Fn(&Address) -> bool) -> Option<Address> {
        let table = &self.state.borrow().table;
        let members = table.living().map(|member| &member.data);
        let mut known = table.owner(position).into_iter().chain(members).chain(&self.bootstrap);
        known.find(|node| is_wanted(node)).cloned()
    }

    pub fn has_table(&self) -> bool {
        self.state.borrow().table.is_usable()
    }

    /// Gives a control port to a client that has none.
    pub fn suggest_seed(&self, seed: Address) {
        self.state.send_if_modified(|state| {
            state.seeds.extend(state.seeds.is_empty().then_some(seed));
            false
        });
    }

    /// For when a node fails or redirects.
    pub fn refresh_soon(self: &Arc<Self>) {
        self.plan_refresh(true);
    }

    /// Waits for a refresh, unless one has just failed.
    pub async fn refreshed(self: &Arc<Self>) -> Result<(), Error> {
        self.refresh_soon();
        let mut states = self.state.subscribe();
        let state = states.wait_for(|state| !state.is_refreshing).await.expect("we are the sender");
        state.last.as_ref().map_or(Ok(()), |(_, outcome)| outcome.clone())
    }

    /// Asks each control port in turn, from the one after the last that was asked, until
    /// one gives a table that `is_good`. Returns that port too.
    pub async fn ask_peers(&self, is_good: fn(&Table) -> bool) -> Result<(Address, Table), Error> {
        let (peers, call) = (self.peers(), Call::new(Method::GET, "/members", "")?);
        let first = self.next_peer.load(Relaxed);
        let mut failure = Error::Invalid("the client has no control URL".into());
        for turn in first..first + peers.len() {
            let peer = &peers[turn % peers.len()];
            self.next_peer.store(turn + 1, Relaxed);
            let reply = self.transport.send(peer, &call, Instant::now() + PEER_TIMEOUT).await;
            failure = match reply.and_then(|reply| reply.into_json::<Listing>()).map(Table::from) {
                Ok(table) if is_good(&table) => return Ok((peer.clone(), table)),
                Ok(_) => Error::BadReply(format!("{peer} lists no member that has keys")),
                Err(error) => error,
            };
        }
        Err(failure)
    }

    fn peers(&self) -> Vec<Address> {
        let state = self.state.borrow();
        let discovered = state.table.living().map(|member| &member.control);
        let new = discovered.filter(|peer| !state.seeds.contains(peer));
        state.seeds.iter().chain(new).cloned().collect()
    }

    fn plan_refresh(self: &Arc<Self>, is_wrong: bool) {
        let mut begin = None;
        self.state.send_if_modified(|state| {
            begin = state.next_refresh(Instant::now(), is_wrong);
            state.is_refreshing |= begin.is_some();
            false
        });
        if let Some(begin) = begin {
            tokio::spawn(Refresh(self.clone()).run(begin));
        }
    }
}

/// The right to refresh, which is given back even if its task is dropped.
struct Refresh(Arc<Routes>);

impl Refresh {
    async fn run(self, begin: Instant) {
        sleep_until(begin).await;
        let fetched = self.0.ask_peers(Table::is_usable).await;
        if let Err(error) = &fetched {
            tracing::debug!("cannot refresh the route table: {error}");
        }
        self.0.state.send_modify(|state| {
            let outcome = fetched.map(|(_, table)| state.table = table);
            state.last = Some((Instant::now(), outcome));
        });
    }
}

impl Drop for Refresh {
    fn drop(&mut self) {
        self.0.state.send_modify(|state| state.is_refreshing = false);
    }
}
