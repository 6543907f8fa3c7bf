//! The way of a miss: one request reads the backend, for all that want the object.

use std::time::Duration;

use ragfs_core::trust::{Proof, Stamp, is_summary};
use ragfs_providers::{Object, Retention};

use super::Cache;
use super::envelope::{Envelope, version_of_file};
use super::flights::{Flight, Landed, Leader, Role};
use super::guarded::within;
use super::lookup::{Got, Probe, Wanted};
use super::metrics::Counter;
use super::names::{Kind, Scope};
use super::tokens::Digest;
use super::trust::Witness;
use crate::{ByteRange, CacheStatus, ErrorKind, FsPath, Listing, OpenFile, Result};

/// How long to wait for a leader, whose caller may have stopped polling it.
const FOLLOWER_PATIENCE: Duration = Duration::from_secs(10);
/// The most entries of a listing that is searched to answer a `stat`.
const SMALL_LISTING: usize = 10_000;

enum Followed {
    Answer(Result<Got>),
    /// The leader was cancelled.
    HandedOver,
    /// What it found would do only from a read that began after this request.
    TooEarly,
    /// What it found won't do for this request.
    InVain,
}

impl Cache {
    pub(super) async fn fill(&self, wanted: &Wanted<'_>, mut probe: Probe) -> Result<Got> {
        // Any other flight that is found after this one began after this request.
        let (mut may_follow, mut too_early) = (true, None);
        let leader = loop {
            let is_recent = |flight: &Flight| {
                may_follow
                    && !too_early.as_deref().is_some_and(|early| std::ptr::eq(early, flight))
                    && self.is_shareable(wanted, flight.since)
            };
            match self.flights.join(&wanted.key, self.trust.stamp(), is_recent) {
                Role::Leader(leader) => break leader,
                Role::Follower(flight) => {
                    match self.follow(wanted, &flight, too_early.is_some()).await {
                        Followed::Answer(answer) => return answer,
                        Followed::HandedOver => {}
                        Followed::TooEarly => too_early = Some(flight),
                        Followed::InVain => may_follow = false,
                    }
                }
            }
        };
        if self.flights.landings(&wanted.key) != probe.landings {
            // A leader may have come and gone since the provider was asked.
            probe = self.probe(wanted).await;
            if let Some(hit) = self.take_hit(wanted, &mut probe) {
                return Ok(hit);
            }
        }
        self.lead(wanted, probe, leader).await
    }

    /// Whether a read that began at `since` may answer a request that begins now.
    fn is_shareable(&self, wanted: &Wanted, since: Stamp) -> bool {
        // A directory's scopes include a file's, and `mkdir` changes either's error.
        self.trust.holds(Kind::Dir, wanted.path, since)
    }

    async fn follow(&self, wanted: &Wanted<'_>, flight: &Flight, began_later: bool) -> Followed {
        self.metrics.count(Counter::InflightFollowers);
        let Landed { tokens, outcome } =
            match within(&*self.runtime, FOLLOWER_PATIENCE, flight.wait()).await {
                Some(Some(landed)) => landed,
                Some(None) => return Followed::HandedOver,
                None => return Followed::InVain,
            };
        // Another process may have finished a write between the leader's start and ours.
        if let Some(shared) = self.tokens_for(wanted.kind).filter(|_| !began_later) {
            // A file's tokens don't show a directory coming or going in its place.
            if wanted.kind == Kind::File && outcome.is_err() {
                return Followed::TooEarly;
            } else if shared.current(wanted.kind, wanted.path).await != tokens {
                return Followed::InVain;
            }
        }
        let answer = match outcome {
            Ok(Some(envelope)) if wanted.agrees_with(&envelope) => {
                Ok(Got::Cached(envelope, CacheStatus::Merged))
            }
            Err(error) if wanted.current.is_none() => Err(error),
            _ => return Followed::InVain,
        };
        self.metrics.count(Counter::Misses);
        self.metrics.count(Counter::InflightBackendSaved);
        Followed::Answer(answer)
    }

    async fn lead(&self, wanted: &Wanted<'_>, probe: Probe, leader: Leader<'_>) -> Result<Got> {
        let (kind, path, since) = (wanted.kind, wanted.path, leader.flight.since);
        let tokens = match self.tokens_for(kind) {
            Some(shared) if probe.has_answered => shared.establish(kind, path, probe.tokens).await,
            Some(_) => None,
            None => Some(0),
        };
        let was_cached = probe.envelope.is_some();
        let has_answered = probe.has_answered;
        if let Some(envelope) = self.revalidate(wanted, probe).await {
            self.metrics.count(Counter::Hits);
            self.metrics.count(Counter::Revalidations);
            self.record(Witness::Itself(kind), path, envelope.version, tokens, since);
            leader.land(Landed { tokens, outcome: Ok(Some(envelope.clone())) });
            return Ok(Got::Cached(envelope, CacheStatus::Hit));
        }
        self.metrics.count(Counter::Misses);
        self.metrics.count(Counter::InflightLeaders);
        self.metrics.add(Counter::StaleGenerations, was_cached.into());

        let status = match (has_answered, was_cached) {
            (false, _) => CacheStatus::Bypass("provider-unavailable"),
            (true, true) => CacheStatus::Stale,
            (true, false) => CacheStatus::Miss,
        };
        let land = |outcome| leader.land(Landed { tokens, outcome });
        let (got, sealed) =
            self.fetch(wanted, status).await.inspect_err(|error| land(Err(error.clone())))?;
        land(Ok(sealed.as_ref().map(|(envelope, _)| envelope.clone())));

        if let Some((envelope, value)) = sealed.filter(|_| has_answered) {
            self.record(Witness::Itself(kind), path, envelope.version, tokens, since);
            if let Got::Listing(listing) = &got {
                self.vouch(path, listing, tokens, since);
            }
            let retention =
                if is_summary(path.name()) { Retention::Long } else { Retention::Normal };
            // If this fails, or lands after a newer one, the version won't match: a miss.
            self.provider.put(Object { key: wanted.key.clone(), value, retention }).await;
        }
        Ok(got)
    }

    /// The provider's version of a remote file, if nothing is known of it and one `stat` shows it to be current.
    async fn revalidate(&self, wanted: &Wanted<'_>, probe: Probe) -> Option<Envelope> {
        let envelope = probe.envelope.filter(|envelope| envelope.metadata.validator.is_some())?;
        if self.is_local
            || wanted.kind == Kind::Dir
            || self.proved_version(wanted, probe.tokens).is_some()
        {
            return None;
        }
        let current = self.backend.stat(wanted.path).await.ok()?;
        (version_of_file(&current) == Some(envelope.version)).then_some(envelope)
    }

    /// The backend's answer, and its envelope unless it is too large for one.
    async fn fetch(
        &self,
        wanted: &Wanted<'_>,
        status: CacheStatus,
    ) -> Result<(Got, Option<(Envelope, bytes::Bytes)>)> {
        let seal = |metadata, content| {
            Envelope::seal(&wanted.key, wanted.kind, wanted.path, metadata, content)
        };
        if wanted.kind == Kind::Dir {
            let listing = self.backend.list(wanted.path).await?;
            let (metadata, content) = Envelope::parts_of(&listing);
            return Ok((Got::Listing(listing), Some(seal(metadata, content))));
        }
        let file = self.open_backend(wanted.path, ByteRange::ALL).await?;
        if file.metadata.size > self.options.max_file_size_bytes {
            return Ok((
                Got::File(OpenFile { cache: CacheStatus::Bypass("too-large"), ..file }),
                None,
            ));
        }
        let sealed = seal(file.metadata, file.body.collect().await?);
        Ok((Got::Cached(sealed.0.clone(), status), Some(sealed)))
    }

    pub(super) async fn open_backend(&self, path: &FsPath, range: ByteRange) -> Result<OpenFile> {
        let file = self.backend.open(path, range).await;
        match &file {
            Ok(file) => self.compare_with_listing(path, version_of_file(&file.metadata)),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.compare_with_listing(path, None)
            }
            Err(_) => {}
        }
        let file = file?;
        let bytes = range.within(file.metadata.size);
        self.metrics.add(Counter::BackendFallbackBytes, bytes.end - bytes.start);
        Ok(file)
    }

    /// Stops trusting a listing that a change behind our back has proved wrong.
    fn compare_with_listing(&self, path: &FsPath, version: Option<u64>) {
        if self
            .trust
            .proof(Witness::Parent, path)
            .is_some_and(|listed| Some(listed.version) != version)
        {
            self.trust.end(&self.trust.begin(Scope::of_parent(path).take(1)), true);
        }
    }

    /// A remote listing checks all of its files at once.
    fn vouch(&self, dir: &FsPath, listing: &Listing, tokens: Digest, since: Stamp) {
        if self.is_local {
            return;
        }
        if listing.entries.len() <= SMALL_LISTING {
            self.record(Witness::SmallListing, dir, 0, tokens, since);
        }
        for entry in listing.entries.iter().filter(|entry| !entry.metadata.is_dir) {
            if let (Ok(path), Some(version)) =
                (dir.join(&entry.name), version_of_file(&entry.metadata))
            {
                self.record(Witness::Parent, &path, version, tokens, since);
            }
        }
    }

    /// Nothing is trusted without its tokens. A local file's `stat` is all the proof it needs.
    fn record(&self, witness: Witness, path: &FsPath, version: u64, tokens: Digest, since: Stamp) {
        if let Some(tokens) =
            tokens.filter(|_| !(self.is_local && matches!(witness, Witness::Itself(Kind::File))))
        {
            self.trust.record(witness, path, Proof { version, tokens, since });
        }
    }
}
