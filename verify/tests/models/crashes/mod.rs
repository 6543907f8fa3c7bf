//! The log, the journal and recovery, through crash after crash.
//!
//! A kill strikes between any two stores to the journal, or with any of a write's sectors landed,
//! in recovery too. An engine can't be cloned, so a state holds the files that its process opened
//! and what it has done since, which each step does again.

mod life;
mod machine;
mod oracle;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use stateright::{Checker, Chooser, Model, Property};

use self::life::{LAYOUT, Op, live};
use self::machine::Image;
use self::oracle::{Oracle, Verdict};
use crate::{Reached, effort, judge};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Open,
    Do(Op),
    /// At that point of the last op or of opening, or after its end.
    Kill(usize),
    LosePower(u8),
}

#[derive(Clone, PartialEq)]
struct State {
    image: Image,
    /// `None` while no process runs.
    ops: Option<Vec<Op>>,
    oracle: Oracle,
    verdict: Verdict,
    is_closed: bool,
    ops_left: usize,
    crashes_left: usize,
    /// What a kill can leave. It follows from the rest.
    endings: Arc<[(Image, Oracle)]>,
}

impl Hash for State {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Self { image, ops, oracle, verdict, is_closed, ops_left, crashes_left, .. } = self;
        (image, ops, oracle, verdict, is_closed, ops_left, crashes_left).hash(hasher);
    }
}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} after {:?}: {:?}", self.verdict, self.ops, self.oracle)
    }
}

/// Where the searches start: with the log empty, the journal full, and a hot value at the tail.
const PRELUDES: [&[Op]; 3] = {
    use Op::*;
    [
        &[],
        &[Put(0, 250), Put(1, 251), Settle, Put(0, 252), Delete(1)],
        &[Put(0, 250), Get(0), Put(1, 251), Settle, Put(1, 252), Settle],
    ]
};

struct Crashes {
    ops: usize,
    crashes: usize,
    reached: Reached,
}

impl Crashes {
    fn new(ops: usize, crashes: usize) -> Self {
        Self { ops, crashes, reached: Reached::default() }
    }

    /// Opens the store, or has it do one more op.
    fn run(&self, state: &State, op: Option<Op>) -> State {
        let ops: Vec<_> = state.ops.iter().flatten().copied().chain(op).collect();
        let outcome = live(&state.image, state.crashes_left as u64, &ops);
        assert_eq!(outcome.damaged_segments, 0, "a crash has damaged a summary");
        let (mut oracle, mut amid) = (state.oracle.clone(), state.oracle.clone());
        let verdict;
        match op {
            Some(op) => {
                amid = oracle.amid(op, outcome.held);
                (oracle, verdict) = oracle.after(op, outcome.evictions, outcome.held);
            }
            None => verdict = oracle.observe(outcome.held),
        }
        self.reached.note(outcome.usage.copied_bytes > 0, "copied");
        self.reached.note(outcome.evictions > 0, "evicted");
        self.reached.note(outcome.usage.appended_bytes > LAYOUT.log_bytes, "wrapped");
        self.reached.note(state.crashes_left == 0 && !outcome.held.contains(&None), "warm");

        let trail = outcome.trail.into_iter().map(|image| (image, amid.clone()));
        let endings = trail.chain([(outcome.image, oracle.clone().killed())]).collect();
        State { ops: Some(ops), oracle, verdict, endings, ..state.clone() }
    }
}

impl Model for Crashes {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        let blank = State {
            image: Image::new(&LAYOUT),
            ops: None,
            oracle: Oracle::default(),
            verdict: Verdict::default(),
            is_closed: false,
            ops_left: self.ops,
            crashes_left: self.crashes,
            endings: Arc::new([]),
        };
        let start = |prelude: &[Op]| {
            prelude.iter().fold(self.run(&blank, None), |state, &op| self.run(&state, Some(op)))
        };
        PRELUDES.map(start).into()
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let Some(ops) = &state.ops else {
            actions.push(Action::Open);
            return actions
                .extend((0..8).filter(|_| state.crashes_left > 0).map(Action::LosePower));
        };
        if state.crashes_left > 0 {
            actions.extend((0..state.endings.len()).map(Action::Kill));
        }
        if state.ops_left > 0 && ops.last() != Some(&Op::Close) {
            let version = state.ops_left as u8;
            let on_key = |key| [Op::Put(key, version), Op::Delete(key), Op::Get(key)];
            let ops = [Op::Clear, Op::Step, Op::Settle, Op::Close];
            actions.extend((0..2).flat_map(on_key).chain(ops).map(Action::Do));
        }
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let down = |(image, oracle), is_closed| State {
            image,
            oracle,
            is_closed,
            ops: None,
            crashes_left: state.crashes_left - 1,
            endings: Arc::new([]),
            ..state.clone()
        };
        Some(match action {
            Action::Open => State { is_closed: false, ..self.run(state, None) },
            Action::Do(op) => State { ops_left: state.ops_left - 1, ..self.run(state, Some(op)) },
            Action::Kill(point) => {
                let is_closing = state.ops.as_ref()?.last() == Some(&Op::Close);
                down(state.endings[point].clone(), is_closing && point + 1 == state.endings.len())
            }
            Action::LosePower(lost) => {
                let oracle = state.oracle.clone();
                let oracle = if state.is_closed { oracle } else { oracle.owing_nothing() };
                down((state.image.after_power_loss(lost), oracle), state.is_closed)
            }
        })
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always("never stale", |_, state: &State| !state.verdict.is_stale),
            Property::always("no needless miss", |_, state: &State| !state.verdict.has_lost),
        ]
    }
}

/// Mostly puts, jobs and kills, so that the log fills and wraps between the clears and cold starts.
#[derive(Clone)]
struct Weighted;

impl Chooser<Crashes> for Weighted {
    type State = fastrand::Rng;

    fn new_state(&self, seed: u64) -> fastrand::Rng {
        fastrand::Rng::with_seed(seed)
    }

    fn choose_initial_state(&self, rng: &mut fastrand::Rng, states: &[State]) -> usize {
        rng.usize(..states.len())
    }

    fn choose_action(&self, rng: &mut fastrand::Rng, _: &State, actions: &[Action]) -> usize {
        let weight = |action: &Action| match action {
            Action::Open => 400,
            Action::Do(Op::Put(..) | Op::Step) => 30,
            Action::Do(Op::Get(_) | Op::Delete(_) | Op::Settle) => 10,
            Action::Kill(_) => 6,
            Action::Do(Op::Clear | Op::Close) | Action::LosePower(_) => 2,
        };
        let mut lot = rng.u32(..actions.iter().map(weight).sum::<u32>());
        let is_drawn = |action| lot.checked_sub(weight(action)).map(|rest| lot = rest).is_none();
        actions.iter().position(is_drawn).unwrap()
    }
}

#[test]
fn every_short_run_of_requests_and_crashes_recovers() {
    let checker = judge(Crashes::new(1 + effort(), 2).checker().spawn_dfs());
    checker.model().reached.assert_all(&["copied", "evicted", "warm"]);
}

#[test]
fn every_run_of_crashes_in_recovery_recovers() {
    let checker = judge(Crashes::new(0, 2 + effort()).checker().spawn_dfs());
    checker.model().reached.assert_all(&["warm"]);
}

#[test]
fn long_random_runs_of_requests_and_crashes_recover() {
    let checker = Crashes::new(200, 100).checker().target_state_count(50_000 * effort());
    let checker = judge(checker.spawn_simulation(1, Weighted));
    checker.model().reached.assert_all(&["copied", "evicted", "wrapped"]);
}
