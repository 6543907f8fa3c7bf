//! Two processes with one provider and one backend, under every order of their calls to those.
//!
//! A process's own finished change shows at once, whatever the provider does. The other's does too,
//! as long as the provider does no worse than evict. A cache can't be cloned, so a state holds the
//! steps that led to it, which each next step takes again.

mod identity;
mod requests;
mod run;
mod scheduler;

use std::hash::{Hash, Hasher};

use ragfs_fs::{Bytes, CacheMetrics};
use stateright::{Checker, Model, Property};

use self::requests::{Change, Query};
use self::run::Run;
use self::scheduler::{Gate, Processes};
use crate::remote::{Call, Fault};
use crate::{effort, judge};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Request {
    Query,
    Change(Change),
}

/// The backend starts with one file, `/d/f`.
#[derive(Clone, Debug, PartialEq)]
struct Scenario {
    query: Query,
    /// What both processes have asked before.
    warm_up: Vec<Query>,
    /// Each client's process, and its one request.
    clients: Vec<(usize, Request)>,
}

#[derive(Clone, Debug, PartialEq)]
enum Step {
    Start(usize),
    Pass(Gate, Option<Fault>),
    Evict(Bytes),
    /// The provider goes back to what it held at the start.
    Restore,
}

#[derive(Clone, Debug, PartialEq)]
struct State {
    scenario: usize,
    steps: Vec<Step>,
    next: Vec<Step>,
    faults: usize,
    fingerprint: u64,
    broken: Option<String>,
}

impl Hash for State {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.scenario, self.faults, self.fingerprint, &self.broken).hash(hasher);
    }
}

struct Sharing {
    processes: Processes,
    scenarios: Vec<Scenario>,
    max_faults: usize,
}

impl Sharing {
    fn state(&self, scenario: usize, steps: Vec<Step>) -> State {
        let is_fault = |step: &&Step| !matches!(step, Step::Start(_) | Step::Pass(_, None));
        let faults = steps.iter().filter(is_fault).count();
        let mut run = Run::new(&self.processes, &self.scenarios[scenario]);
        steps.iter().for_each(|step| run.take(step));
        let (next, fingerprint) = (run.next_steps(faults < self.max_faults), run.fingerprint());
        let broken = run.finish().map(|why| format!("{why}, in {:?}", self.scenarios[scenario]));
        State { scenario, steps, next, faults, fingerprint, broken }
    }
}

impl Model for Sharing {
    type State = State;
    type Action = Step;

    fn init_states(&self) -> Vec<State> {
        (0..self.scenarios.len()).map(|scenario| self.state(scenario, Vec::new())).collect()
    }

    fn actions(&self, state: &State, steps: &mut Vec<Step>) {
        steps.extend_from_slice(&state.next);
    }

    fn next_state(&self, state: &State, step: Step) -> Option<State> {
        Some(self.state(state.scenario, [&state.steps[..], &[step]].concat()))
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always("finished changes show", |_, state: &State| state.broken.is_none())]
    }
}

const OVERWRITE: Change = Change::Write("/d/f", "new");
const READ: Query = Query::Read("/d/f");
const LIST: Query = Query::List("/d");

/// A change, a query whose answer it changes, and a warm-up.
type Case = (Change, Query, Vec<Query>);

fn all_cases() -> Vec<Case> {
    let pairs = [
        (OVERWRITE, READ),
        (OVERWRITE, LIST),
        (OVERWRITE, Query::Stat("/d/f")),
        (Change::Write("/d/g", "new"), LIST),
        (Change::Write("/d/g", "new"), Query::Read("/d/g")),
        (Change::Write("/d/g/h", "new"), Query::Read("/d/g")),
        (Change::Mkdir("/d/g"), Query::Read("/d/g")),
        (Change::Mkdir("/d/g"), Query::List("/d/g")),
        (Change::Remove("/d/f"), READ),
        (Change::Remove("/d/f"), Query::List("/")),
        (Change::RemoveAll("/d"), READ),
        (Change::RemoveAll("/d"), LIST),
        (Change::Rename("/d", "/e"), Query::Stat("/d/f")),
        (Change::Rename("/d", "/e"), Query::Read("/e/f")),
    ];
    let warmed = |(change, query)| {
        [vec![], vec![query], vec![LIST], vec![query, LIST]].map(|warm_up| (change, query, warm_up))
    };
    pairs.into_iter().flat_map(warmed).collect()
}

/// Has process 0 make each case's change beside the `others`, and returns the metrics of process 1.
/// With more effort it takes all cases.
fn check(cases: Vec<Case>, others: &[(usize, Request)], max_faults: usize) -> CacheMetrics {
    let scenario = |(change, query, warm_up)| Scenario {
        query,
        warm_up,
        clients: [&[(0, Request::Change(change))], others].concat(),
    };
    let scenarios =
        if effort() > 1 { all_cases() } else { cases }.into_iter().map(scenario).collect();
    let model = Sharing { processes: Processes::new(), scenarios, max_faults };
    let metrics = judge(model.checker().spawn_dfs()).model().processes.0[1].metrics();
    assert!(metrics.hits > 0, "nothing was cached");
    metrics
}

#[test]
fn a_change_against_a_query_in_the_other_process() {
    check(all_cases(), &[(1, Request::Query)], 0);
}

#[test]
fn a_change_against_a_query_while_the_provider_fails() {
    let cases = vec![(OVERWRITE, READ, vec![READ]), (OVERWRITE, LIST, vec![LIST])];
    check(cases, &[(1, Request::Query)], 1);
}

#[test]
fn a_change_against_a_query_in_its_own_process_while_the_provider_fails() {
    check(vec![(OVERWRITE, READ, vec![READ, LIST])], &[(0, Request::Query)], 1);
}

#[test]
fn a_change_against_two_queries_that_may_be_merged() {
    let missing = Query::Read("/d/g");
    let cases =
        vec![(OVERWRITE, READ, vec![LIST]), (Change::Mkdir("/d/g"), missing, vec![missing])];
    assert!(check(cases, &[(1, Request::Query); 2], 0).inflight_backend_saved > 0);
}

#[test]
fn changes_in_both_processes_against_a_query() {
    let rival = Request::Change(Change::Write("/d/f", "newer"));
    check(vec![(OVERWRITE, READ, vec![READ])], &[(1, rival), (1, Request::Query)], 0);
}

#[test]
fn many_readers_of_a_missing_file_make_two_requests() {
    let (processes, query) = (Processes::new(), Query::Read("/d/g"));
    let scenario = Scenario { query, warm_up: vec![], clients: vec![(1, Request::Query); 10] };
    let mut run = Run::new(&processes, &scenario);
    let is_slow = |step: &Step| matches!(step, Step::Pass(Gate { call: Call::Look, .. }, _));
    while let Some(step) = run.next_steps(false).into_iter().min_by_key(is_slow) {
        run.take(&step);
    }
    assert_eq!(processes.0[1].metrics().inflight_leaders, 2);
    assert_eq!(run.finish(), None);
}
