//! One client: it reads what has arrived, runs that as a pipeline, and sends the replies at once.

use std::rc::Rc;

use super::commands::{self, Run, Session};
use super::frame::{self, Args, Stop};
use super::input::{Input, SMALL_COMMAND_BYTES};
use super::op::{Op, Set};
use super::pipeline::{Part, Pipeline};
use super::reply::{Error, Outcome};
use super::wire::Wire;
use super::{Context, End, inline, keyspace};
use crate::Shell;
use crate::server::Watch;

/// A command may have this much beside a value of `max_body_bytes`.
const KEY_AND_OPTIONS_BYTES: usize = 16 << 10;
/// However low `max_body_bytes` is, there is room for a command with many keys.
const MIN_COMMAND_BYTES: usize = 1 << 20;

pub(super) struct Connection<'a, S: Shell> {
    pub cx: Context<'a, S>,
    pub session: Session<'a>,
    pub wire: Wire<S>,
}

impl<S: Shell> Connection<'_, S> {
    /// Serves until there is a reason not to.
    pub async fn serve(&mut self, watch: &Rc<Watch>) -> Result<(), End> {
        let mut input = Input::new(self.cx.node);
        while !watch.is_draining() {
            // To go on sending without reading gains a client no time.
            if !self.wire.is_overrun() {
                // Redis clients don't expect an idle connection to be closed.
                watch.set_handling(self.session.is_authenticated);
            }
            match input.bytes().first() {
                None => input.read(&mut self.wire).await?,
                Some(b'*') => self.complete_frame(&mut input).await?,
                Some(_) => self.run_inline(&mut input).await?,
            }
            // Before `AUTH`, a large command is refused even if it has come whole.
            let most = if self.session.is_authenticated { usize::MAX } else { SMALL_COMMAND_BYTES };
            let used = self.run(&input.bytes()[..input.bytes().len().min(most)]).await?;
            input.consume(used);
        }
        Ok(())
    }

    async fn complete_frame(&mut self, input: &mut Input) -> Result<(), End> {
        if !self.session.is_authenticated {
            let refusal = || commands::NO_AUTH;
            return input.complete_frame(&mut self.wire, SMALL_COMMAND_BYTES, refusal).await;
        }
        let max_body = self.cx.node.max_body_bytes;
        let limit = max_body.saturating_add(KEY_AND_OPTIONS_BYTES).max(MIN_COMMAND_BYTES);
        let refusal = || {
            self.cx.tally.errors.add_one();
            Error::new(format_args!("the command is over max_body_bytes ({max_body})"))
        };
        input.complete_frame(&mut self.wire, limit, refusal).await
    }

    /// Runs the line that has begun, and the whole lines that follow it.
    async fn run_inline(&mut self, input: &mut Input) -> Result<(), End> {
        let first = input.line(&mut self.wire).await?;
        let bytes = input.bytes();
        let lines = bytes[..bytes.len().min(SMALL_COMMAND_BYTES.max(first))]
            .split_inclusive(|&byte| byte == b'\n')
            .take_while(|line| line.ends_with(b"\n") && !line.starts_with(b"*"));
        let (mut frames, mut used) = (Vec::new(), 0);
        let outcome = lines
            .inspect(|line| used += line.len())
            .try_for_each(|line| inline::push_frame(&mut frames, line));
        input.consume(used);
        self.run(&frames).await?;
        outcome.map_err(End::Fault)
    }

    /// Runs the whole frames at the start of `bytes`, and returns their length.
    async fn run(&mut self, bytes: &[u8]) -> Result<usize, End> {
        let (cx, session) = (self.cx, &mut self.session);
        let mut pipeline = Pipeline::new(cx, &mut self.wire, session.is_resp3);
        let mut rest = bytes;
        let stop = loop {
            let mut args;
            (args, rest) = match frame::parse(rest) {
                Ok(frame) => frame,
                Err(stop) => break stop,
            };
            let Some(name) = args.next() else { continue };
            if pipeline.wire.is_overrun() {
                pipeline.run().await?;
                cx.tally.errors.add_one();
                pipeline.wire.refuse().await?;
                continue;
            }
            let outcome: Outcome = match commands::find(name, &args, session, cx.tally) {
                Ok(Run::Key(parse)) => match parse(args).and_then(|it| check(cx, it)) {
                    Ok((key, op)) => {
                        pipeline.add(key, op, Part::Whole).await?;
                        continue;
                    }
                    Err(error) => Err(error),
                },
                Ok(&Run::Keys(op)) => match add_each(cx, &mut pipeline, op, args).await? {
                    Ok(()) => continue,
                    Err(error) => Err(error),
                },
                Ok(Run::Session(run)) => {
                    pipeline.run().await?;
                    run(session, args)
                }
                Ok(Run::Count) => {
                    pipeline.run().await?;
                    keyspace::count(cx).await
                }
                Ok(Run::Flush) => {
                    pipeline.run().await?;
                    // The earlier replies need not wait for its turn.
                    pipeline.wire.send().await?;
                    keyspace::flush(cx, args).await
                }
                Err(error) => Err(error),
            };
            pipeline.run().await?;
            pipeline.is_resp3 = session.is_resp3;
            pipeline.reply(&outcome).await?;
            if session.has_quit {
                return Err(End::Done);
            }
            if pipeline.wire.is_full() {
                pipeline.wire.send().await?;
            }
        };
        pipeline.run().await?;
        match stop {
            Stop::Incomplete => Ok(bytes.len() - rest.len()),
            Stop::Malformed(cause) => Err(End::Fault(Error::protocol(cause))),
        }
    }
}

/// Refuses a value that is too large, which leaves the old one.
#[inline]
fn check<'a, S: Shell>(
    cx: Context<S>,
    (key, op): (&'a [u8], Op<'a>),
) -> Result<(&'a [u8], Op<'a>), Error> {
    if let Some(value) = op.new_value() {
        let max = cx.node.max_body_bytes;
        if value.len() > max {
            return Err(Error::new(format_args!("the value is over max_body_bytes ({max})")));
        }
        cx.store.check_put(key.len(), value.len())?;
    }
    Ok((key, op))
}

/// Adds a step for each key of a command, or none if one is refused.
async fn add_each<'a, S: Shell>(
    cx: Context<'_, S>,
    pipeline: &mut Pipeline<'a, S>,
    op: Op<'static>,
    mut args: Args<'a>,
) -> Result<Result<(), Error>, End> {
    let next = |args: &mut Args<'a>| {
        let key = args.next()?;
        Some(match op {
            Op::Set(set) => (key, Op::Set(Set { value: args.word(), ..set })),
            op => (key, op),
        })
    };
    if let Op::Set(_) = op {
        if args.len() % 2 == 1 {
            return Ok(Err(Error::arity("mset")));
        }
        let mut pairs = args.clone();
        if let Some(error) =
            std::iter::from_fn(|| next(&mut pairs)).find_map(|it| check(cx, it).err())
        {
            return Ok(Err(error));
        }
    }
    let count = args.len();
    while let Some((key, op)) = next(&mut args) {
        let part = match op {
            Op::Get if args.len() + 1 == count => Part::FirstOf(count),
            Op::Get => Part::Whole,
            _ if args.len() == 0 => Part::LastTerm,
            _ => Part::Term,
        };
        pipeline.add(key, op, part).await?;
    }
    Ok(Ok(()))
}
