//! The way to a hit: the policy, one call to the provider, and the checks.

use bytes::Bytes;
use futures_util::future::join_all;
use ragfs_core::trust::bypass_reason;

use super::Cache;
use super::envelope::Envelope;
use super::metrics::Counter;
use super::names::Kind;
use super::tokens::{Batch, Seen};
use super::trust::Witness;
use crate::{Body, ByteRange, CacheStatus, ErrorKind, FsPath, Listing, Metadata, OpenFile, Result};

/// An answer, in the form that it came in.
pub(super) enum Got {
    Cached(Envelope, CacheStatus),
    File(OpenFile),
    Listing(Listing),
}

impl Got {
    pub fn into_file(self) -> OpenFile {
        match self {
            Self::Cached(Envelope { metadata, content, .. }, cache) => {
                OpenFile { metadata, body: Body::Whole(content), cache }
            }
            Self::File(file) => file,
            Self::Listing(_) => unreachable!("a file was asked for"),
        }
    }

    pub fn into_listing(self) -> Result<Listing> {
        match self {
            Self::Cached(envelope, _) => envelope.to_listing(),
            Self::Listing(listing) => Ok(listing),
            Self::File(_) => unreachable!("a listing was asked for"),
        }
    }
}

/// An object that may be cached.
pub(super) struct Wanted<'a> {
    pub kind: Kind,
    pub path: &'a FsPath,
    pub key: Bytes,
    /// What a local backend says of it now.
    pub current: Option<Metadata>,
}

/// What the provider said.
#[derive(Default)]
pub(super) struct Probe {
    pub has_answered: bool,
    pub envelope: Option<Envelope>,
    pub tokens: Seen,
    /// The key's landings, before the provider was asked.
    pub landings: u64,
}

impl Cache {
    pub(super) async fn get(&self, kind: Kind, path: &FsPath) -> Result<Got> {
        let current = if self.is_local { Some(self.backend.stat(path).await) } else { None };
        let wanted = match self.admit(kind, path, current) {
            Ok(wanted) => wanted,
            Err(reason) => return Box::pin(self.bypass(kind, path, ByteRange::ALL, reason)).await,
        };
        let mut probe = self.probe(&wanted).await;
        if let Some(hit) = self.take_hit(&wanted, &mut probe) {
            return Ok(hit);
        }
        // Boxed, to keep a hit's future small.
        Box::pin(async {
            if let Some(Err(missing)) = self.stat_by_listing(path).await {
                self.metrics.count(Counter::AnswersFromListings);
                return Err(missing);
            }
            self.fill(&wanted, probe).await
        })
        .await
    }

    pub(super) async fn get_many(&self, kind: Kind, paths: &[FsPath]) -> Vec<Result<Got>> {
        let (mut wanted, mut places, mut bypassed) =
            (Vec::with_capacity(paths.len()), Vec::new(), Vec::new());
        let current = if self.is_local { self.backend.stat_many(paths).await } else { Vec::new() };
        let mut current = current.into_iter();
        for (place, path) in paths.iter().enumerate() {
            match self.admit(kind, path, current.next()) {
                Ok(one) => {
                    wanted.push(one);
                    places.push(place);
                }
                Err(reason) => bypassed.push(async move {
                    (place, self.bypass(kind, path, ByteRange::ALL, reason).await)
                }),
            }
        }
        let (mut answers, mut missed) = (Vec::with_capacity(paths.len()), Vec::new());
        for ((wanted, mut probe), place) in
            wanted.iter().zip(self.probe_many(&wanted).await).zip(places)
        {
            match self.take_hit(wanted, &mut probe) {
                Some(hit) => answers.push((place, Ok(hit))),
                None => missed.push(async move { (place, self.fill(wanted, probe).await) }),
            }
        }
        let (filled, bypassed) =
            futures_lite::future::zip(join_all(missed), join_all(bypassed)).await;
        answers.extend(filled.into_iter().chain(bypassed));
        answers.sort_by_key(|(place, _)| *place);
        answers.into_iter().map(|(_, answer)| answer).collect()
    }

    /// Reads the backend, and leaves the cache out of it.
    pub(super) async fn bypass(
        &self,
        kind: Kind,
        path: &FsPath,
        range: ByteRange,
        reason: &'static str,
    ) -> Result<Got> {
        self.metrics.count(Counter::Bypasses);
        if kind == Kind::Dir {
            return self.backend.list(path).await.map(Got::Listing);
        }
        Ok(Got::File(OpenFile {
            cache: CacheStatus::Bypass(reason),
            ..self.open_backend(path, range).await?
        }))
    }

    /// What `stat` would say, if a trusted listing above the path knows.
    pub(super) async fn stat_by_listing(&self, path: &FsPath) -> Option<Result<Metadata>> {
        if self.is_local || self.refusal(path).is_some() {
            return None;
        }
        let mut entry = path.clone();
        let dir = loop {
            let dir = entry.parent()?;
            if self.trust.proof(Witness::SmallListing, &dir).is_some() {
                break dir;
            }
            entry = dir;
        };
        let wanted =
            self.admit(Kind::Dir, &dir, None).ok().filter(|_| self.refusal(&entry).is_none())?;
        let probe = self.probe(&wanted).await;
        let envelope = probe
            .envelope
            .as_ref()
            .filter(|envelope| self.is_current(&wanted, &probe, envelope))?;
        let listing = envelope.to_listing().ok()?;
        let mut named = listing.entries.iter().filter(|listed| listed.name == entry.name());
        match (named.next(), named.next()) {
            (None, _) => Some(Err(ErrorKind::NotFound.at(path))),
            (Some(listed), None) if entry == *path && !listed.is_link => Some(Ok(listed.metadata)),
            // It is further down, or is both a file and a directory, as S3 allows.
            _ => None,
        }
    }

    /// The policy: why a path is never cached.
    fn refusal(&self, path: &FsPath) -> Option<&'static str> {
        let is_listed = self.options.bypass_prefixes.iter().any(|prefix| path.starts_with(prefix));
        bypass_reason(path.name()).or(is_listed.then_some("prefix"))
    }

    /// `stat` is what a local backend says of the path now.
    fn admit<'a>(
        &self,
        kind: Kind,
        path: &'a FsPath,
        stat: Option<Result<Metadata>>,
    ) -> std::result::Result<Wanted<'a>, &'static str> {
        self.refusal(path).map_or(Ok(()), Err)?;
        let current = stat.map(|stat| match stat {
            Ok(found) if found.size > self.options.max_file_size_bytes => Err("too-large"),
            Ok(found) if found.validator.is_none() => Err("just-changed"),
            Ok(found) if found.is_dir == (kind == Kind::Dir) => Ok(found),
            // Whatever is wrong with the path, the backend has the words for it.
            _ => Err("unreadable"),
        });
        Ok(Wanted { kind, path, current: current.transpose()?, key: self.names.object(kind, path) })
    }

    /// A local file needs none, as its `stat` shows every change.
    pub(super) fn tokens_for(&self, kind: Kind) -> Option<&super::Tokens> {
        self.tokens.as_deref().filter(|_| !(self.is_local && kind == Kind::File))
    }

    pub(super) async fn probe(&self, wanted: &Wanted<'_>) -> Probe {
        if self.tokens_for(wanted.kind).is_some() {
            return Box::pin(self.probe_many(std::slice::from_ref(wanted)))
                .await
                .pop()
                .unwrap_or_default();
        }
        let landings = self.flights.landings(&wanted.key);
        let value = self.provider.get(wanted.key.clone()).await;
        let has_answered = value.is_some();
        Probe {
            has_answered,
            envelope: self.unseal(wanted, value.flatten()),
            tokens: Seen::CONSTANT,
            landings,
        }
    }

    /// The objects, which are all of one kind, and their tokens, in one call.
    async fn probe_many(&self, wanted: &[Wanted<'_>]) -> Vec<Probe> {
        let Some(kind) = wanted.first().map(|first| first.kind) else { return Vec::new() };
        let mut keys: Vec<_> = wanted.iter().map(|one| one.key.clone()).collect();
        let unanswered =
            |key: &Bytes| Probe { landings: self.flights.landings(key), ..Probe::default() };
        let mut probes: Vec<_> = keys.iter().map(unanswered).collect();
        let paths = wanted.iter().map(|one| one.path);
        let batch = self.tokens_for(kind).map(|_| Batch::new(&self.names, kind, paths, &mut keys));
        if let Some(mut values) = self.provider.get_many(keys).await {
            for (place, (wanted, probe)) in wanted.iter().zip(&mut probes).enumerate() {
                probe.has_answered = true;
                probe.envelope = self.unseal(wanted, values[place].take());
                probe.tokens = batch
                    .as_ref()
                    .map_or(Seen::CONSTANT, |batch| batch.seen(kind, wanted.path, &values));
            }
        }
        probes
    }

    fn unseal(&self, wanted: &Wanted, value: Option<Bytes>) -> Option<Envelope> {
        let intact =
            Some(value?).filter(|value| self.is_exact || Envelope::is_intact(&wanted.key, value));
        let envelope = intact.and_then(|value| Envelope::unseal(wanted.kind, wanted.path, value));
        if envelope.is_none() {
            self.metrics.count(Counter::InvalidObjects);
        }
        envelope
    }

    pub(super) fn take_hit(&self, wanted: &Wanted, probe: &mut Probe) -> Option<Got> {
        probe.envelope.as_ref().filter(|envelope| self.is_current(wanted, probe, envelope))?;
        self.metrics.count(Counter::Hits);
        probe.envelope.take().map(|envelope| Got::Cached(envelope, CacheStatus::Hit))
    }

    fn is_current(&self, wanted: &Wanted, probe: &Probe, envelope: &Envelope) -> bool {
        let is_proved = || self.proved_version(wanted, probe.tokens) == Some(envelope.version);
        match wanted.current {
            None => is_proved(),
            // A directory's own times don't show a change to its files' sizes.
            Some(_) => wanted.agrees_with(envelope) && (wanted.kind == Kind::File || is_proved()),
        }
    }

    /// The version that the backend last showed, if no process has changed the object since.
    pub(super) fn proved_version(&self, wanted: &Wanted, tokens: Seen) -> Option<u64> {
        let proof = |witness, tokens| {
            self.trust.proof(witness, wanted.path).filter(|proof| Some(proof.tokens) == tokens)
        };
        let by_parent =
            (wanted.kind == Kind::File).then(|| proof(Witness::Parent, tokens.parent)).flatten();
        let proofs = by_parent.into_iter().chain(proof(Witness::Itself(wanted.kind), tokens.own));
        proofs.max_by_key(|proof| proof.since).map(|proof| proof.version)
    }
}

impl Wanted<'_> {
    /// Whether a local backend's `stat` leaves room for this envelope to be right.
    pub fn agrees_with(&self, envelope: &Envelope) -> bool {
        self.current.is_none_or(|current| current.validator == envelope.metadata.validator)
    }
}
