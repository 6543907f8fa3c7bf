//! The steps of a pipeline, a window at a time: each is one operation on one key.

use std::time::Instant;

use futures_lite::future::yield_now;
use ragfs_host::Key;

use super::ahead::Ahead;
use super::forward::Forwards;
use super::memory::FREE_BYTES;
use super::op::Op;
use super::reply::{Outcome, Reply, push_bulk, push_number};
use super::router::{FENCED, Router};
use super::wire::{CHUNK_BYTES, Wire};
use super::{Caller, Context, End, local};
use crate::cluster::Route;
use crate::shell::{Shell, has_hung_up};

/// The most steps whose reads and forwards overlap. Other connections get a turn after that many.
const WINDOW: usize = 128;

pub(super) struct Step<'a> {
    pub key: &'a [u8],
    pub op: Op<'a>,
    pub part: Part,
    /// Asked once, so that two steps on a key can't overtake each other by different ways.
    pub route: Route,
}

/// A step's part in its command's reply.
#[derive(Clone, Copy)]
pub(super) enum Part {
    /// A whole reply, or an item of an array.
    Whole,
    /// The first item of an array of this many.
    FirstOf(usize),
    /// It is added to those that follow.
    Term,
    /// It is added to those before, and the sum is the reply.
    LastTerm,
}

pub(super) struct Pipeline<'a, S: Shell> {
    cx: Context<'a, S>,
    pub wire: &'a mut Wire<S>,
    pub is_resp3: bool,
    steps: Vec<Step<'a>>,
    sum: Option<Outcome<'static>>,
    router: Router<'a, S>,
    forwards: Forwards<'a, S>,
}

impl<'a, S: Shell> Pipeline<'a, S> {
    pub fn new(cx: Context<'a, S>, wire: &'a mut Wire<S>, is_resp3: bool) -> Self {
        let (router, forwards) = (Router::new(cx), Forwards::new(cx));
        Self { cx, wire, is_resp3, steps: Vec::new(), sum: None, router, forwards }
    }

    /// Adds a step, which runs at the next [`run`](Self::run) at the latest.
    #[inline]
    pub async fn add(&mut self, key: &'a [u8], op: Op<'a>, part: Part) -> Result<(), End> {
        // Behind reads of large values, a large value could wait for ever to be forwarded.
        let is_large = op.new_value().is_some_and(|value| value.len() > FREE_BYTES);
        if self.steps.len() == WINDOW || (is_large && !self.steps.is_empty()) {
            self.run().await?;
            yield_now().await;
        }
        if self.steps.is_empty() {
            self.steps.reserve_exact(WINDOW);
            self.router.begin_window();
        }
        let route = self.router.route(key, &op).await;
        self.steps.push(Step { key, op, part, route });
        Ok(())
    }

    /// Runs the steps so far, in order, and adds their replies to the output.
    pub async fn run(&mut self) -> Result<(), End> {
        let (cx, mut steps) = (self.cx, std::mem::take(&mut self.steps));
        if steps.iter().any(|step| step.op.miss().is_none()) {
            self.check_wanted().await?;
        }
        if steps.iter().any(|step| matches!(step.route, Route::There(_))) {
            self.forwards.send(&steps).await;
        }
        if steps.len() > 1 {
            cx.store.prefetch(steps.iter().filter_map(|step| match step.route {
                Route::Here(space) => {
                    Some((Key { bytes: step.key, space }, !matches!(step.op, Op::Get)))
                }
                _ => None,
            }));
        }
        let mut ahead = Ahead::default();
        for (at, step) in steps.iter().enumerate() {
            if self.wire.is_full() {
                self.wire.send().await?;
            }
            if let Part::FirstOf(count) = step.part {
                push_number(&mut self.wire.out, b'*', count);
            }
            let outcome = match step.route {
                Route::Here(space) => {
                    let key = Key { bytes: step.key, space };
                    let outcome = match &step.op {
                        Op::Get if !ahead.has(at) && self.get_from_ram(key) => continue,
                        Op::Set(set) if set.is_blind() => local::set(cx, key, set).await,
                        &op => {
                            let fetched = ahead.take(cx, &steps, at, key).await;
                            local::run(cx, key, op, fetched, &mut ahead).await
                        }
                    };
                    if self.router.has_lost(key, &step.op).await { Err(FENCED) } else { outcome }
                }
                Route::There(owner) => self.forwards.receive(owner, &step.op).await,
                Route::Fenced => step.op.miss().ok_or(FENCED),
            };
            match step.part {
                Part::Whole | Part::FirstOf(_) => self.reply(&outcome).await?,
                Part::Term => self.sum = Some(add(self.sum.take(), outcome)),
                Part::LastTerm => {
                    let sum = add(self.sum.take(), outcome);
                    self.reply(&sum).await?;
                }
            }
        }
        steps.clear();
        self.steps = steps;
        Ok(())
    }

    /// Adds a reply to the output. No step may be waiting.
    #[inline]
    pub async fn reply(&mut self, outcome: &Outcome<'_>) -> Result<(), End> {
        match outcome {
            Ok(Reply::Value(bytes)) => self.wire.push_bulk(bytes).await?,
            Ok(Reply::Bulk(bytes)) => self.wire.push_bulk(bytes).await?,
            Ok(reply) => reply.push(&mut self.wire.out, self.is_resp3),
            Err(error) => {
                self.cx.tally.errors.add_one();
                error.push(&mut self.wire.out);
            }
        }
        Ok(())
    }

    /// A caller that has given up on these writes may have sent newer ones by another connection.
    async fn check_wanted(&mut self) -> Result<(), End> {
        if self.cx.caller == Caller::Node {
            return self.wire.check_open().await;
        }
        let is_late = self.router.was_held_up || self.cx.worker.is_catching_up(Instant::now());
        if is_late && has_hung_up::<S>(&self.wire.stream) { Err(End::Gone) } else { Ok(()) }
    }

    /// Whether memory had the answer, which is then in the output.
    #[inline]
    fn get_from_ram(&mut self, key: Key) -> bool {
        let out = &mut self.wire.out;
        let got = self.cx.store.get_now(key, CHUNK_BYTES, |value| push_bulk(out, value));
        if got == Some(None) {
            Reply::Nil.push(out, self.is_resp3);
        }
        got.is_some()
    }
}

/// Numbers add up, and the first error stands for all.
pub(super) fn add(sum: Option<Outcome<'static>>, term: Outcome<'static>) -> Outcome<'static> {
    match (sum.transpose()?, term?) {
        (Some(Reply::Integer(sum)), Reply::Integer(term)) => Ok(Reply::Integer(sum + term)),
        (_, term) => Ok(term),
    }
}
