//! A host of the engine that records each request, and checks them all at the end.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::task::Poll;

use futures_util::FutureExt;
use loom::future::block_on;
use loom::thread::JoinHandle;
use ragfs_core::{
    Boot, Disk, Engine, Error, Fetched, Flusher, Lookup, Mutation, Next, Opening, Plan,
};

use super::LAYOUT;
use super::machine::{Files, Machine, SECTOR};
use crate::explore::reach_if;
use crate::history::{Event, History, Value};
use crate::primitives::spawn;
use crate::stand_ins::advance;

pub struct Rig {
    pub engine: Engine<Machine>,
    pub history: History,
    /// Whether a miss is fair at any time.
    pub may_evict: Cell<bool>,
    plan: Plan,
    flusher: Cell<Option<JoinHandle<()>>>,
    /// The files at each acknowledgement, and when that was.
    kills: RefCell<Vec<(u64, Files)>>,
}

impl Rig {
    pub fn new(plan: Plan) -> Rc<Self> {
        let engine = open(&plan, Files::new(&LAYOUT));
        let (history, may_evict, flusher, kills) = Default::default();
        Rc::new(Self { engine, history, may_evict, plan, flusher, kills })
    }

    /// Puts values and writes them out. There must be no flusher yet.
    pub fn preload(&self, entries: &[(&'static str, &str)]) {
        for &(key, value) in entries {
            self.put(key, value);
            self.flush_after([]);
        }
        self.kills.take();
    }

    /// Gives the log its thread, as the host does.
    pub fn start_flusher(self: &Rc<Self>) {
        let rig = self.clone();
        self.flusher.set(Some(spawn(move || {
            let mut flusher = rig.engine.flusher(0);
            rig.machine().signals().run_flusher(0, || rig.step(&mut flusher));
        })));
    }

    /// Puts that many values of a segment's size, with this thread as the flusher.
    pub fn churn(&self, puts: usize) {
        // Of several keys, as a log that is mostly dead evicts nothing.
        let keys = ["fill-0", "fill-1", "fill-2", "fill-3"].into_iter().cycle().take(puts);
        self.flush_after(keys.map(|key| self.engine.put(key, &[b'.'; 480], None).unwrap()));
    }

    pub fn get(&self, key: &'static str) -> Value {
        let began = self.history.now();
        let value = get(&self.engine, key);
        reach_if(value.is_none(), "miss");
        self.record_get(key, began, &value);
        value
    }

    pub fn put(&self, key: &'static str, value: &str) {
        self.change(key, Some(value), |put| put).unwrap();
    }

    pub fn delete(&self, key: &'static str) {
        self.change(key, None, |delete| delete).unwrap();
    }

    /// A put or delete, as `adjust` leaves it.
    pub fn change(
        &self,
        key: &'static str,
        value: Option<&str>,
        adjust: impl FnOnce(Mutation<Machine>) -> Mutation<Machine>,
    ) -> Result<(), Error> {
        let began = self.history.now();
        let mut mutation = adjust(match value {
            Some(value) => self.engine.put(key, value.as_bytes(), None)?,
            None => self.engine.delete(key)?,
        });
        self.when_ready(|| mutation.poll())?;
        self.acknowledge(&[key], began, value);
        Ok(())
    }

    pub fn clear(&self, keys: &[&'static str]) -> Result<(), Error> {
        let (began, clear) = (self.history.now(), self.engine.clear()?);
        self.when_ready(|| clear.poll(0));
        self.acknowledge(keys, began, None);
        Ok(())
    }

    pub fn when_ready<T>(&self, mut poll: impl FnMut() -> Poll<T>) -> T {
        block_on(self.machine().signals().when_ready(0, || {
            let outcome = poll();
            reach_if(outcome.is_pending(), "wait");
            outcome
        }))
    }

    pub fn machine(&self) -> &Machine {
        self.engine.platform()
    }

    /// Checks the history, along with what a restart finds after each kill and after a clean stop.
    pub fn check(&self) {
        let keys = self.history.keys();
        if self.engine.peek("").is_ok() {
            keys.iter().for_each(|key| _ = self.get(key));
        }
        self.engine.stop();
        assert_eq!(self.engine.usage().corruptions, 0, "a race was taken for damage");
        if self.plan.layout.is_some() {
            self.flusher.take().map_or_else(|| self.flush_after([]), |it| it.join().unwrap());
            at_once(self.engine.close(&mut self.machine())).unwrap();
            let engine = open(&self.plan, self.machine().files());
            keys.iter()
                .for_each(|key| self.record_get(key, self.history.now(), &get(&engine, key)));
            for (time, files) in self.kills.take() {
                let engine = open(&self.plan, files);
                for (key, value) in keys.iter().filter_map(|key| Some((key, get(&engine, key)?))) {
                    self.history.record(key, time, time, Event::Got(Some(value)));
                }
            }
        }
        self.history.check();
    }

    fn acknowledge(&self, keys: &[&'static str], began: u64, value: Option<&str>) {
        keys.iter().for_each(|key| self.history.end(key, began, Event::Set(value.map(Into::into))));
        self.kills.borrow_mut().push((self.history.now(), self.machine().files()));
    }

    fn record_get(&self, key: &'static str, began: u64, value: &Value) {
        if value.is_some() || !self.may_evict.get() {
            self.history.end(key, began, Event::Got(value.clone()));
        }
    }

    /// Applies the mutations, and lets time pass until the log is written.
    fn flush_after<'a>(&self, mutations: impl IntoIterator<Item = Mutation<'a, Machine>>) {
        let mut flusher = self.engine.flusher(0);
        for mut mutation in mutations {
            while mutation.poll().map(Result::unwrap).is_pending() {
                assert_eq!(self.step(&mut flusher), Next::Step, "a writer waits for nothing");
            }
            while self.step(&mut flusher) == Next::Step {}
        }
        loop {
            match self.step(&mut flusher) {
                Next::Step => {}
                Next::Sleep(Some(time)) => advance(time),
                Next::Sleep(None) | Next::Stop => return,
            }
        }
    }

    fn step(&self, flusher: &mut Flusher<Machine>) -> Next {
        at_once(flusher.step(&mut self.machine()))
    }
}

fn open(plan: &Plan, files: Files) -> Engine<Machine> {
    let machine = Machine::new(files);
    let boot = Boot { entropy: [1, 2], id: 1, sector: SECTOR };
    let mut opening = at_once(Opening::begin(plan, machine.clone(), &mut &machine, boot)).unwrap();
    opening.replays().for_each(|replay| assert_eq!(at_once(replay.run(&mut &machine)), 0));
    opening.finish()
}

fn get(engine: &Engine<Machine>, key: &str) -> Value {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    loop {
        let fetch = match engine.get(key, usize::MAX, text).unwrap() {
            Lookup::Hit(value) => return Some(value),
            Lookup::Miss | Lookup::Over(_) => return None,
            Lookup::Fetch(fetch) => fetch,
        };
        let mut buf = vec![0; fetch.buffer_len()];
        for read in fetch.start(&mut buf) {
            at_once(engine.platform().read(read.offset, &mut buf[read.range])).unwrap();
        }
        match fetch.finish(Some(&buf)) {
            Fetched::Hit(range) => return Some(text(&buf[range])),
            Fetched::Miss => return None,
            Fetched::Moved => reach_if(true, "moved"),
        }
    }
}

fn at_once<T>(work: impl Future<Output = T>) -> T {
    work.now_or_never().expect("the disk never waits")
}
