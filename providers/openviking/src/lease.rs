//! Keeps processes that share a provider from serving what another has outdated.
//!
//! One object in the provider holds a random token. A process serves hits only while it finds its
//! own token there. One that sets or deletes, and finds another, puts a new one: the holder
//! learns of that with its next get, and both have forgotten all that they knew.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use ragfs_host::uptime;
use ragfs_providers::{Object, ProviderError, Retention};

use crate::link::Link;

const RETRY_GAP: Duration = Duration::from_millis(250);

/// A stretch of time in which no other process is known to have written.
#[derive(Clone, Copy)]
pub struct Term {
    pub token: u64,
    /// The uptime from which values are kept. `None` until the provider has taken the token.
    keeps_from: Option<u64>,
}

impl Term {
    /// A value that comes early in a term may have been read before another process's last write.
    pub fn keeps_values(self) -> bool {
        self.keeps_from.is_some_and(|from| from <= uptime())
    }

    fn fresh() -> Self {
        Self { token: getrandom::u64().expect("the system has randomness"), keeps_from: None }
    }
}

pub struct Lease {
    /// The token's key. `None` if the provider is this process's alone.
    pub key: Option<Bytes>,
    link: Arc<Link>,
    term: Mutex<Term>,
    settle: Duration,
    claiming: tokio::sync::Mutex<()>,
    /// The announcements that have failed, and how many of them a later one has made up for.
    failed: AtomicU64,
    made_up: AtomicU64,
}

impl Lease {
    /// Goes on with the last process's `token`, if there is one and the provider still has it.
    pub fn start(link: Arc<Link>, key: Bytes, token: Option<u64>, settle: Duration) -> Arc<Self> {
        let key = link.provider.is_shared().then_some(key);
        let mut term = token.map_or_else(Term::fresh, |token| Term { token, keeps_from: Some(0) });
        term.keeps_from = term.keeps_from.or(key.is_none().then_some(0));
        let (claiming, failed, made_up) = Default::default();
        let lease =
            Arc::new(Self { key, link, term: term.into(), settle, claiming, failed, made_up });
        if lease.key.is_some() {
            // The host has read nothing yet, so there is nothing to settle.
            _ = lease.insist(Duration::ZERO);
            lease.link.runtime.handle().spawn(lease.clone().keep_making_up());
        }
        lease
    }

    pub fn term(&self) -> Term {
        *self.term.lock()
    }

    /// Whether `found` is the token of `term`. If it isn't, that term is over.
    pub fn confirm(&self, term: Term, found: Option<Bytes>) -> bool {
        let is_ours = found.as_deref() == Some(&term.token.to_le_bytes());
        let mut current = self.term.lock();
        if !is_ours && current.token == term.token {
            *current = Term::fresh();
        }
        is_ours
    }

    /// Makes sure that no other process trusts what it kept before now. A failure is retried.
    pub async fn announce(&self) {
        _ = self.announce_with(self.settle).await;
    }

    /// Fails if the provider can't be reached and written to.
    pub fn ping(&self) -> Result<(), ProviderError> {
        self.insist(self.settle)
    }

    /// The last chance to repeat an announcement that failed.
    pub fn close(&self) {
        if self.owes_announcement() {
            _ = self.insist(self.settle);
        }
    }

    fn owes_announcement(&self) -> bool {
        self.made_up.load(SeqCst) < self.failed.load(SeqCst)
    }

    async fn keep_making_up(self: Arc<Self>) {
        loop {
            tokio::time::sleep(RETRY_GAP).await;
            if self.owes_announcement() {
                self.announce().await;
            }
        }
    }

    /// Announces until the deadline, as one slow reply must not stop OpenViking from starting.
    fn insist(&self, settle: Duration) -> Result<(), ProviderError> {
        futures_lite::future::block_on(async {
            let end = uptime() + self.link.deadline.as_millis() as u64;
            loop {
                self.link.end_rest();
                match self.announce_with(settle).await {
                    Err(ProviderError::Timeout) if uptime() < end => {
                        self.link.runtime.sleep(RETRY_GAP).await;
                    }
                    outcome => return outcome,
                }
            }
        })
    }

    async fn announce_with(&self, settle: Duration) -> Result<(), ProviderError> {
        let Some(key) = &self.key else { return Ok(()) };
        let failed_before = self.failed.load(SeqCst);
        let outcome = self.link.attempt(self.hold(key, settle)).await;
        match outcome {
            Ok(()) => self.made_up.fetch_max(failed_before, SeqCst),
            Err(_) => self.failed.fetch_add(1, SeqCst),
        };
        outcome
    }

    async fn hold(&self, key: &Bytes, settle: Duration) -> Result<(), ProviderError> {
        loop {
            let term = self.term();
            if term.keeps_from.is_some()
                && self.confirm(term, self.link.provider.get(key.clone()).await?)
            {
                return Ok(());
            }
            // One claim at a time, or each would undo the other.
            let _turn = self.claiming.lock().await;
            if self.term().keeps_from.is_none() {
                return self.claim(key, settle).await;
            }
        }
    }

    async fn claim(&self, key: &Bytes, settle: Duration) -> Result<(), ProviderError> {
        // No token is put twice: a put that timed out may land at any time.
        let token = Term::fresh().token;
        let value = Bytes::copy_from_slice(&token.to_le_bytes());
        let object = Object { key: key.clone(), value, retention: Retention::Long };
        self.link.provider.put(object).await?;
        let keeps_from = Some(uptime() + settle.as_millis() as u64);
        *self.term.lock() = Term { token, keeps_from };
        if !settle.is_zero() {
            self.link.warn(format_args!(
                "another process has used this namespace, or the provider has lost its data; \
                 the cache is empty, and starts again after {settle:?} without either"
            ));
        }
        Ok(())
    }
}
