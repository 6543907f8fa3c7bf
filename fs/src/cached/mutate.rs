//! Mutations: each outdates what it may change, from before it starts until after it ends.

use std::sync::Arc;

use futures_lite::future::{Boxed, zip};
use ragfs_core::Millis;

use super::names::{Kind, Scope};
use super::trust::Trust;
use super::{Cache, CachedFileSystem};
use crate::{ErrorKind, FileSystem, FsPath, Result};

/// What a mutation may change, besides the listings above its paths.
#[derive(Clone, Copy)]
pub(super) enum Reach {
    /// Only whether the directory is there. So a `mkdir` of one that is costs nothing under it.
    Entry,
    /// The path, and all that is under it.
    Subtree,
}

impl CachedFileSystem {
    /// Runs `change` to its end, even if the caller goes.
    pub(super) async fn mutate<const N: usize, F>(
        &self,
        paths: [&FsPath; N],
        reach: Reach,
        change: impl FnOnce(Arc<dyn FileSystem>, [FsPath; N]) -> F,
    ) -> Result<()>
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let (cache, paths) = (self.0.clone(), paths.map(FsPath::clone));
        let change = change(cache.backend.clone(), paths.clone());
        let work = async move { cache.run_mutation(&paths, reach, change).await };
        let mut unfinished = Unfinished { cache: &self.0, work: Some(Box::pin(work)) };
        std::future::poll_fn(|cx| {
            // Taken out meanwhile, so that after a panic nobody polls it again.
            let mut work = unfinished.work.take().expect("it is not polled after its end");
            let outcome = work.as_mut().poll(cx);
            unfinished.work = outcome.is_pending().then_some(work);
            outcome
        })
        .await
    }
}

/// Hands a mutation to the cache's own thread if its caller drops it.
struct Unfinished<'a> {
    cache: &'a Cache,
    work: Option<Boxed<Result<()>>>,
}

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        if let Some(work) = self.work.take() {
            self.cache.runtime.spawn(Box::pin(async { _ = work.await }));
        }
    }
}

impl Cache {
    async fn run_mutation(
        &self,
        paths: &[FsPath],
        reach: Reach,
        change: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let mut scopes = Vec::new();
        for path in paths {
            scopes.push(match reach {
                Reach::Entry => Scope::Listing(path.as_str()),
                Reach::Subtree => Scope::Subtree(path.as_str()),
            });
            // All of them, as a directory's time changes, and on S3 it may come or go with its only file.
            scopes.extend(path.ancestors().map(Scope::Listing));
        }
        let begun = Begun { trust: &self.trust, scopes: self.trust.begin(scopes.iter().copied()) };
        let outcome = change.await;
        let unsettled_until =
            begun.end(!outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Backend));

        let announce = async {
            if let Some(tokens) = &self.tokens {
                tokens.announce(&scopes, unsettled_until).await;
            }
        };
        // This only frees the room: nothing trusts these objects any more.
        let objects = paths
            .iter()
            .flat_map(|path| [Kind::File, Kind::Dir].map(|kind| self.names.object(kind, path)));
        let objects: Vec<_> = objects.collect();
        zip(announce, self.provider.delete_many(objects)).await;
        outcome
    }
}

/// A mutation that has begun. If it never ends, its outcome is unknown.
struct Begun<'a> {
    trust: &'a Trust,
    scopes: Vec<u64>,
}

impl Begun<'_> {
    fn end(mut self, is_known: bool) -> Option<Millis> {
        self.trust.end(&std::mem::take(&mut self.scopes), is_known)
    }
}

impl Drop for Begun<'_> {
    fn drop(&mut self) {
        if !self.scopes.is_empty() {
            self.trust.end(&self.scopes, false);
        }
    }
}
