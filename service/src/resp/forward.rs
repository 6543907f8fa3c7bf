//! Steps on keys that other nodes own.
//!
//! A window's steps go to each owner in one batch, and each reply is read when its turn
//! comes, so the owner holds on to those that don't fit here. Nothing is ever sent twice.

use std::net::SocketAddr;
use std::time::Duration;

use futures_util::future::join_all;

use super::link::Link;
use super::op::{Expiry, Op};
use super::pipeline::Step;
use super::reply::{Error, Outcome, push_number};
use super::wire::Wire;
use super::{Context, End, frame};
use crate::cluster::Route;
use crate::shell::{Shell, within};

/// How long an owner may take to accept a batch, and to give each reply.
pub(super) const DEADLINE: Duration = Duration::from_secs(3);

/// The links of one pipeline.
pub(super) struct Forwards<'a, S: Shell> {
    cx: Context<'a, S>,
    owners: Vec<Owner<S>>,
}

struct Owner<S: Shell> {
    addr: SocketAddr,
    /// `None` until it is needed, and after a failure.
    link: Option<Link<S>>,
    replies_owed: usize,
    /// The rest of the pipeline neither waits for it again, nor overtakes what it may yet do.
    failure: Option<End>,
}

impl<'a, S: Shell> Forwards<'a, S> {
    pub fn new(cx: Context<'a, S>) -> Self {
        Self { cx, owners: Vec::new() }
    }

    /// Sends each owner its steps.
    pub async fn send(&mut self, steps: &[Step<'_>]) {
        let cx = self.cx;
        for step in steps {
            if let Route::There(addr) = step.route {
                self.owner(addr).replies_owed += 1;
            }
        }
        let owing = self.owners.iter_mut().filter(|owner| owner.replies_owed > 0);
        join_all(owing.map(|owner| async move {
            let route = Route::There(owner.addr);
            let send = async |link: &mut Link<S>| {
                for step in steps.iter().filter(|step| step.route == route) {
                    push(&mut link.wire, step.key, step.op).await?;
                }
                link.wire.send().await
            };
            owner.with_link(cx, DEADLINE, send).await
        }))
        .await;
    }

    /// The reply to the oldest step that was sent to `addr`.
    pub async fn receive(&mut self, addr: SocketAddr, op: &Op<'_>) -> Outcome<'static> {
        let cx = self.cx;
        cx.tally.forwards.add_one();
        let owner = self.owner(addr);
        let outcome = owner.with_link(cx, DEADLINE, async |link| link.receive(cx.node).await).await;
        owner.replies_owed -= 1;
        outcome.unwrap_or_else(|| {
            cx.tally.failed_forwards.add_one();
            match &owner.failure {
                // Overload here never turns a hit into a miss.
                Some(End::Fault(error)) => Err(error.clone()),
                _ => op.miss().ok_or_else(|| no_answer(addr)),
            }
        })
    }

    fn owner(&mut self, addr: SocketAddr) -> &mut Owner<S> {
        let at = self.owners.iter().position(|owner| owner.addr == addr).unwrap_or_else(|| {
            self.owners.push(Owner::new(addr));
            self.owners.len() - 1
        });
        &mut self.owners[at]
    }
}

impl<S: Shell> Drop for Forwards<'_, S> {
    fn drop(&mut self) {
        let settled = self.owners.drain(..).filter(|owner| owner.replies_owed == 0);
        settled.filter_map(|owner| owner.link).for_each(|link| self.cx.worker.links.put_back(link));
    }
}

impl<S: Shell> Owner<S> {
    fn new(addr: SocketAddr) -> Self {
        Self { addr, link: None, replies_owed: 0, failure: None }
    }

    /// A link that fails or is late is dropped, so that no reply is taken for another's.
    async fn with_link<T>(
        &mut self,
        cx: Context<'_, S>,
        deadline: Duration,
        work: impl AsyncFnOnce(&mut Link<S>) -> Result<T, End>,
    ) -> Option<T> {
        if self.failure.is_some() {
            return None;
        }
        let work = async {
            match &mut self.link {
                Some(link) => work(link).await,
                none => work(none.insert(cx.worker.links.take(cx.node, self.addr).await?)).await,
            }
        };
        let outcome = within::<S, _>(deadline, work).await.unwrap_or(Err(End::Gone));
        outcome.map_err(|end| (self.link, self.failure) = (None, Some(end))).ok()
    }
}

/// Has a node run a command with no arguments on its own store.
pub(super) async fn ask<S: Shell>(
    cx: Context<'_, S>,
    addr: SocketAddr,
    command: &str,
    deadline: Duration,
) -> Outcome<'static> {
    let mut owner = Owner::new(addr);
    let ask = async |link: &mut Link<S>| {
        frame::push(&mut link.wire.out, &[command]);
        link.receive(cx.node).await
    };
    let outcome = owner.with_link(cx, deadline, ask).await;
    owner.link.into_iter().for_each(|link| cx.worker.links.put_back(link));
    outcome.unwrap_or_else(|| Err(no_answer(addr)))
}

fn no_answer(addr: SocketAddr) -> Error {
    Error::new(format_args!("node {addr} did not answer, and may or may not have done this"))
}

/// Adds the command that is this operation.
async fn push<S: Shell>(wire: &mut Wire<S>, key: &[u8], op: Op<'_>) -> Result<(), End> {
    let mut digits = itoa::Buffer::new();
    let flag = |is_set: bool, name| is_set.then_some(name);
    let (name, options) = match op {
        Op::Get => ("GET", [None; 4]),
        Op::Exists => ("EXISTS", [None; 4]),
        Op::Strlen => ("STRLEN", [None; 4]),
        Op::Ttl => ("TTL", [None; 4]),
        Op::Pttl => ("PTTL", [None; 4]),
        Op::SetNx(_) => ("SETNX", [None; 4]),
        Op::Delete => ("DEL", [None; 4]),
        Op::GetDel => ("GETDEL", [None; 4]),
        Op::Persist => ("PERSIST", [None; 4]),
        Op::Set(set) => {
            let (expiry, time) = match set.expiry {
                Expiry::Never => (None, None),
                Expiry::In(ttl) => (Some("PX"), Some(digits.format(ttl))),
                Expiry::At(time) => (Some("PXAT"), Some(digits.format(time))),
                Expiry::Keep => (Some("KEEPTTL"), None),
            };
            let condition = set.must_exist.map(|must| if must { "XX" } else { "NX" });
            ("SET", [expiry, time, condition, flag(set.returns_old, "GET")])
        }
        Op::Expire(ttl, only) => {
            let order = flag(only.gt, "GT").or(flag(only.lt, "LT"));
            ("PEXPIRE", [Some(digits.format(ttl)), flag(only.nx, "NX"), flag(only.xx, "XX"), order])
        }
    };
    let options = options.into_iter().flatten().map(str::as_bytes);
    let words = [name.as_bytes(), key].into_iter().chain(op.new_value()).chain(options);
    push_number(&mut wire.out, b'*', words.clone().count());
    for word in words {
        wire.push_bulk(word).await?;
    }
    if wire.is_full() { wire.send().await } else { Ok(()) }
}
