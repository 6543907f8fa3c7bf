//! A cached filesystem that records each request.

use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard};

use futures_lite::future::yield_now;
use futures_util::FutureExt;
use loom::future::block_on;
use loom::sync::atomic::{Ordering, fence};

use crate::explore::reach_if;
use crate::history::{Event, History, Value};
use crate::primitives::Shared;
use crate::remote::{Call, Link, Remote, Through};
use crate::{ByteRange, CacheOptions, CacheStatus, CachedFileSystem, FileSystem, FsPath};

pub const FILE: &str = "/d/f";

#[derive(Clone, Default)]
struct Direct {
    is_shared: bool,
    remote: Arc<Mutex<Remote>>,
    backend: Arc<Shared>,
    provider: Arc<Shared>,
}

impl Link for Direct {
    fn is_shared(&self) -> bool {
        self.is_shared
    }

    async fn call<T: Send>(&self, call: Call, effect: impl FnOnce(&mut Remote) -> T + Send) -> T {
        let is_backend = matches!(call, Call::Look | Call::Change);
        if is_backend { &self.backend } else { &self.provider }.touch();
        // Whoever sees a call's effect also sees what its caller did before.
        fence(Ordering::SeqCst);
        let answer = effect(&mut self.remote.lock().unwrap());
        if is_backend {
            // A caller can be cancelled here.
            yield_now().await;
        }
        answer
    }
}

pub struct Rig {
    pub fs: CachedFileSystem,
    pub history: History,
    link: Direct,
}

impl Rig {
    /// `FILE` holds "old", and nothing is cached.
    pub fn new(is_shared: bool) -> Rc<Self> {
        let rig = Self::over(Direct { is_shared, ..Direct::default() });
        rig.remote().tree.0.insert(path(FILE), Some("old".into()));
        rig.history.end(FILE, rig.history.now(), Event::Set(Some("old".into())));
        rig
    }

    /// Another process with the same backend and provider.
    pub fn neighbour(&self) -> Rc<Self> {
        Self::over(self.link.clone())
    }

    fn over(link: Direct) -> Rc<Self> {
        let outside = Arc::new(Through(link.clone()));
        let fs = CachedFileSystem::new(outside.clone(), outside, CacheOptions::default()).unwrap();
        Rc::new(Self { fs, history: History::default(), link })
    }

    pub fn remote(&self) -> MutexGuard<'_, Remote> {
        self.link.remote.lock().unwrap()
    }

    pub fn read(&self) -> Value {
        let began = self.history.now();
        let value = block_on(self.fs.open(&path(FILE), ByteRange::ALL)).ok().map(|file| {
            reach_if(file.cache == CacheStatus::Hit, "hit");
            reach_if(file.cache == CacheStatus::Merged, "merged");
            String::from_utf8_lossy(&file.body.collect().now_or_never().unwrap().unwrap()).into()
        });
        self.history.end(FILE, began, Event::Got(value.clone()));
        value
    }

    pub fn write(&self, content: &'static str) {
        self.change(Some(content), self.fs.write(&path(FILE), content.into()));
    }

    /// Runs a mutation that leaves `FILE` with that content.
    pub fn change(&self, content: Option<&str>, mutation: impl Future<Output = crate::Result<()>>) {
        let began = self.history.now();
        block_on(mutation).unwrap();
        self.history.end(FILE, began, Event::Set(content.map(Into::into)));
    }

    /// Checks the history, and that the race has left nothing old to be found.
    pub fn check(&self) {
        self.read();
        self.history.check();
    }
}

pub fn path(text: &str) -> FsPath {
    text.parse().unwrap()
}
