//! Keeps a connection to Redis alive, and runs calls on it within their limits.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_lite::FutureExt;
use futures_util::future::BoxFuture;
use redis::RedisError;
use tokio::sync::{Semaphore, watch};
use tokio::time::error::Elapsed;
use tokio::time::{sleep, timeout};

use super::connection::Connection;
use super::connector::Connector;
use super::request::{Encoder, Request};
use crate::{OpenError, ProviderError, RedisConfig};

/// The time between pings, and the least between attempts to connect.
pub const BEAT: Duration = Duration::from_millis(250);
/// With a beat, this keeps a connection that died in silence from costing 2 s.
const MIN_PATIENCE: Duration = Duration::from_millis(1500);
/// The slowest transfer that is given time enough.
const BYTES_PER_SECOND: f64 = (32 << 20) as f64;
/// Connecting asks in turn a sentinel, the primary and a replica, or the seeds and then all nodes.
const CONNECT_STEPS: u32 = 3;
/// A reply this quick shows that Redis is nearby.
const NEAR: Duration = Duration::from_micros(180);

#[derive(Clone)]
enum State {
    /// Calls wait.
    Connecting,
    Up(Arc<Connection>),
    /// Calls fail at once.
    Down(ProviderError),
}

pub struct Link {
    connector: Connector,
    encoder: Encoder,
    state: watch::Sender<State>,
    turns: Semaphore,
    pool_size: usize,
    is_near: AtomicBool,
    /// The weight of the calls in flight. A new one waits behind them on the wire.
    backlog: AtomicUsize,
    connect_timeout: Duration,
    command_timeout: Duration,
    /// How long a call waits for its turn, and a ping for its reply.
    patience: Duration,
}

impl Link {
    pub fn new(config: &RedisConfig) -> Result<Self, OpenError> {
        let connect_timeout = Duration::from_millis(config.connect_timeout_ms);
        let command_timeout = Duration::from_millis(config.command_timeout_ms);
        Ok(Self {
            connector: Connector::new(config)?,
            encoder: Encoder::new(config),
            state: watch::Sender::new(State::Connecting),
            turns: Semaphore::new(config.pool_size),
            pool_size: config.pool_size,
            is_near: false.into(),
            backlog: 0.into(),
            connect_timeout,
            command_timeout,
            patience: MIN_PATIENCE.max(connect_timeout + command_timeout),
        })
    }

    pub async fn call(&self, request: &Request) -> Result<Vec<Option<Bytes>>, ProviderError> {
        if request.is_empty() {
            return Ok(Vec::new());
        }
        // The wait for a connection has a limit of its own, so it comes before the queue.
        self.connection().await?;
        let _turn = timeout(self.patience, self.turns.acquire()).await?;
        let _load = Load::add(&self.backlog, request.weight());
        let mut may_retry = true;
        loop {
            let connection = self.connection().await?;
            let is_read = matches!(request, Request::Get(_));
            let sent = self.await_reply(connection.send(self.encoder.commands(request), is_read));
            let error = match timeout(self.command_timeout + self.transfer_time(), sent).await? {
                Ok(replies) => return request.answer(replies).map_err(failure),
                Err(error) => error,
            };
            if !(may_retry && connection.is_spoilt_by(&error)) {
                return Err(failure(error));
            }
            // Redis may only have closed an idle connection, and every command is safe to repeat.
            may_retry = false;
            self.give_up(&connection);
        }
    }

    /// A nearby Redis answers in about the time that it takes to wake a thread,
    /// so one lone call keeps ours awake for a moment.
    async fn await_reply<T>(&self, reply: impl Future<Output = T>) -> T {
        let began = Instant::now();
        let stay_awake = async {
            while self.is_near.load(Relaxed)
                && began.elapsed() < NEAR / 3
                && self.turns.available_permits() + 1 == self.pool_size
            {
                tokio::task::yield_now().await;
            }
            std::future::pending().await
        };
        let reply = reply.or(stay_awake).await;
        self.is_near.store(began.elapsed() < NEAR, Relaxed);
        reply
    }

    /// Never ends.
    pub async fn keep_connected(self: Arc<Self>) {
        loop {
            let next_attempt = sleep(BEAT);
            let state = match self.connect().await {
                Ok((connection, moved)) => self.serve(connection, moved).await,
                Err(error) => State::Down(error),
            };
            self.enter(state);
            next_attempt.await;
        }
    }

    async fn connect(&self) -> Result<(Connection, BoxFuture<'_, ()>), ProviderError> {
        let connecting = async {
            let (connection, moved) = self.connector.connect().await?;
            connection.ping().await?;
            Ok((connection, moved))
        };
        timeout(self.connect_timeout * CONNECT_STEPS, connecting).await?.map_err(failure)
    }

    /// Offers the connection to calls for as long as it is good, and gives the next state.
    async fn serve(&self, connection: Connection, moved: BoxFuture<'_, ()>) -> State {
        let connection = Arc::new(connection);
        self.enter(State::Up(connection.clone()));
        let given_up = async {
            _ = self.state.subscribe().wait_for(|state| matches!(state, State::Connecting)).await;
        };
        let replaced = async {
            given_up.or(moved).await;
            State::Connecting
        };
        let failed = async {
            loop {
                sleep(BEAT).await;
                match timeout(self.patience + self.transfer_time(), connection.ping()).await {
                    Ok(Ok(())) => {}
                    Ok(Err(_)) => return State::Connecting,
                    Err(elapsed) => return State::Down(elapsed.into()),
                }
            }
        };
        replaced.or(failed).await
    }

    fn enter(&self, state: State) {
        match (self.state.send_replace(state.clone()), state) {
            (State::Down(_), State::Down(_)) => {}
            (_, State::Down(error)) => tracing::warn!(%error, "Redis is unavailable"),
            (State::Down(_), State::Up(_)) => tracing::info!("Redis is available again"),
            _ => {}
        }
    }

    async fn connection(&self) -> Result<Arc<Connection>, ProviderError> {
        let mut states = self.state.subscribe();
        loop {
            match &*states.borrow_and_update() {
                State::Connecting => {}
                State::Up(connection) => return Ok(connection.clone()),
                State::Down(error) => return Err(error.clone()),
            }
            states.changed().await.expect("the link has the sender");
        }
    }

    /// Asks for a new connection, unless this one has been replaced already.
    fn give_up(&self, connection: &Arc<Connection>) {
        self.state.send_if_modified(|state| {
            let is_current =
                matches!(state, State::Up(current) if Arc::ptr_eq(current, connection));
            if is_current {
                *state = State::Connecting;
            }
            is_current
        });
    }

    fn transfer_time(&self) -> Duration {
        Duration::from_secs_f64(self.backlog.load(Relaxed) as f64 / BYTES_PER_SECOND)
    }
}

/// A call's part of the backlog, until it ends or is cancelled.
struct Load<'a> {
    backlog: &'a AtomicUsize,
    weight: usize,
}

impl<'a> Load<'a> {
    fn add(backlog: &'a AtomicUsize, weight: usize) -> Self {
        backlog.fetch_add(weight, Relaxed);
        Self { backlog, weight }
    }
}

impl Drop for Load<'_> {
    fn drop(&mut self) {
        self.backlog.fetch_sub(self.weight, Relaxed);
    }
}

fn failure(error: RedisError) -> ProviderError {
    if error.is_timeout() {
        return ProviderError::Timeout;
    }
    // Redis quotes the arguments of a command that it doesn't know, be they a password or a file.
    let text = error.to_string();
    let cause = text.split_once(", with args beginning with").map_or(&*text, |(cause, _)| cause);
    ProviderError::Unavailable(format!("cannot use Redis: {cause}"))
}

impl From<Elapsed> for ProviderError {
    fn from(_: Elapsed) -> Self {
        Self::Timeout
    }
}
