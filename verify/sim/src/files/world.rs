//! One run: its processes, life after life, and the mischief around their calls.

use std::fmt::Arguments;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use futures_lite::FutureExt;
use futures_lite::future::yield_now;
use ragfs_fs::{CacheOptions, CachedFileSystem, ErrorKind, FsPath, Runtime};

use super::TreeFs;
use super::executor::{Executor, Task};
use super::hostile::{Hostile, Temper};
use super::model::OUTSIDER;
use super::workload::Workload;
use crate::record::Record;

/// Far more than any round takes.
const ENDLESS: u64 = 5_000_000;
/// A write of unknown outcome is tried again within this long of its failure.
const LATE_MILLIS: u64 = 500;
const NEVER: u64 = 1 << 40;

pub(super) struct World<'a> {
    work: Workload,
    executor: Executor,
    provider: Arc<Hostile>,
    temper: Temper,
    has_outsider: bool,
    record: &'a Record,
}

struct Process {
    number: usize,
    fs: CachedFileSystem,
    backend: Arc<TreeFs>,
}

impl<'a> World<'a> {
    pub fn new(seed: u64, record: &'a Record) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let work = Workload::new(rng.u64(..), rng.u8(..4) == 0);
        let temper = Temper {
            is_shared: rng.u8(..4) > 0,
            evictions: work.pick([0.0, 0.004, 0.04]),
            failures: work.pick([0.0, 0.0, 0.01, 0.03, 0.1]),
            lies: work.pick([0.0, 0.0, 0.0, 0.0, 0.02, 0.1, 0.5]),
        };
        let provider = Arc::new(Hostile::new(rng.u64(..), temper));
        let (executor, has_outsider) = (Executor::new(rng.u64(..)), rng.u8(..3) == 0);
        Self { work, executor, provider, temper, has_outsider, record }
    }

    pub fn run(&self) {
        for _ in 0..=self.work.below(2) {
            let changes = async {
                for _ in 0..self.work.below(12) {
                    self.change_behind_the_back().await;
                }
            };
            self.finish(vec![Box::pin(changes)]);
            self.live();
        }
    }

    /// Starts one or two processes, which all end or are killed together.
    fn live(&self) {
        let (work, options) = (&self.work, self.draw_options());
        self.step(format_args!("start with {options:?} and {:?}", self.temper));
        work.model.settle(work.model.latest());
        let start = |number| {
            let backend = work.model.backend.for_author(number, self.executor.random());
            let (provider, runtime) = (self.provider.clone(), Arc::new(self.executor.clone()));
            let fs =
                CachedFileSystem::with_runtime(backend.clone(), provider, options.clone(), runtime);
            Process { number, fs, backend }
        };
        let processes = Vec::from_iter((1..=work.pick([1, 2, 2])).map(start));
        if (0..=work.below(6)).all(|_| self.play_round(&processes, options.revalidate_after)) {
            let process = &processes[0];
            if work.model.must_know_all(process.number) {
                self.finish(vec![Box::pin(work.compare_searches(&process.fs))]);
                self.record.count("searches", 1);
            }
        }
        for metrics in processes.iter().map(|process| process.fs.metrics()) {
            self.record.count("filesystem hits", metrics.hits);
            self.record.count("revalidations", metrics.revalidations);
            self.record.count("merged reads", metrics.inflight_backend_saved);
            self.record.count("answers from listings", metrics.answers_from_listings);
            self.record.count("invalid objects", metrics.invalid_objects);
            self.record.count("provider calls skipped", metrics.provider_calls_skipped);
        }
    }

    fn draw_options(&self) -> CacheOptions {
        let work = &self.work;
        // A provider that is only slow must not be given up on, or its processes owe each other less.
        let timeout = if self.is_prompt() { 60_000 } else { work.pick([3, 200]) };
        let prefix = FsPath::new("/a/b").ok().filter(|_| work.below(10) == 0);
        CacheOptions {
            max_file_size_bytes: work.pick([Workload::USUAL_FILE_BYTES, 1 << 20]),
            bypass_prefixes: prefix.into_iter().collect(),
            revalidate_after: Duration::from_millis(work.pick([0, 30, 1_000, NEVER, NEVER, NEVER])),
            provider_timeout: Duration::from_millis(timeout),
            settle_time: Duration::from_millis(3 * LATE_MILLIS),
            ..CacheOptions::default()
        }
    }

    /// Runs clients until all is quiet, unless the processes are killed.
    fn play_round(&self, processes: &[Process], revalidate_after: Duration) -> bool {
        let (work, model) = (&self.work, &self.work.model);
        // With few changes, a proof that should have been outdated lasts long enough to show.
        let changes = work.pick([0, 2, 8]);
        let client = |process| Box::pin(self.client(process, changes)) as Task;
        let mut tasks = Vec::from_iter(processes.iter().cycle().take(4).map(client));
        if revalidate_after.as_secs() <= 1 {
            tasks.push(Box::pin(async {
                for _ in 0..4 {
                    let state = model.latest();
                    self.executor.sleep(revalidate_after).await;
                    model.settle(state);
                    self.pause(20).await;
                }
            }));
        }
        if work.below(8) == 0 {
            self.executor.run(tasks, work.below(3_000));
            self.step(format_args!("killed"));
            self.record.count("processes killed", 1);
            return false;
        }
        self.finish(tasks);
        if self.is_truthful() {
            // All the retries have gone through.
            model.announce_all();
        }
        true
    }

    /// Of 40 calls, about `changes` are.
    async fn client(&self, process: &Process, changes: u64) {
        let work = &self.work;
        for _ in 0..12 {
            let call = async {
                match work.below(40) {
                    lot if lot < changes => self.mutate(process).await,
                    10..14 if self.has_outsider => self.change_behind_the_back().await,
                    9 => self.pause(1_500).await,
                    _ => self.read(process).await,
                }
            };
            let cancel = async {
                for _ in 0..work.below(20) {
                    yield_now().await;
                }
                self.step(format_args!("process {} cancels a call", process.number));
                self.record.count("cancelled calls", 1);
            };
            if work.below(20) == 0 { call.or(cancel).await } else { call.await }
        }
    }

    async fn read(&self, Process { number, fs, .. }: &Process) {
        let (call, path, state) = self.work.read(*number, fs).await;
        self.step(format_args!("process {number}: {call} {path} is as in state {state}"));
        self.record.digest((self.executor.now(), call, path, state));
        self.record.count("answers that lag", (state < self.work.model.latest()).into());
    }

    async fn mutate(&self, Process { number, fs, backend }: &Process) {
        let (change, model) = (self.work.draw_change(), &self.work.model);
        let failure = self.work.pick([&backend.fails_next, &backend.refuses_next]);
        failure.store(self.work.below(15) == 0, SeqCst);
        let began = model.begin_mutation();
        self.step(format_args!("process {number} begins {change:?}, in state {began}"));
        let outcome = change.apply(fs).await;
        self.step(format_args!("process {number} ends {change:?}: {outcome:?}"));
        if outcome.is_err_and(|error| error.kind() == ErrorKind::Backend) {
            self.pause(LATE_MILLIS).await;
            _ = change.apply(&**backend).await;
            self.step(format_args!("{change:?} has landed late, by state {}", model.latest()));
            self.record.count("writes that landed late", 1);
        } else if self.is_prompt() {
            model.announce(began);
        }
    }

    async fn change_behind_the_back(&self) {
        let (change, model) = (self.work.draw_change(), &self.work.model);
        _ = change.apply(&*model.backend.for_author(OUTSIDER, self.executor.random())).await;
        self.step(format_args!("an outsider has done {change:?}, by state {}", model.latest()));
    }

    /// Whether processes hear of each other's writes in the end.
    fn is_truthful(&self) -> bool {
        self.temper.is_shared && self.temper.lies == 0.0
    }

    /// Whether they hear at once.
    fn is_prompt(&self) -> bool {
        self.is_truthful() && self.temper.failures == 0.0
    }

    async fn pause(&self, millis: u64) {
        self.executor.sleep(Duration::from_millis(self.work.below(millis))).await;
    }

    fn finish(&self, tasks: Vec<Task>) {
        assert!(self.executor.run(tasks, ENDLESS), "livelock: the tasks run on and on");
    }

    fn step(&self, what: Arguments) {
        self.record.step(self.executor.now(), what);
    }
}
