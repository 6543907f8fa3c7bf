//! A stateright model of the real ownership code: at most one node serves a key, and never from
//! values that are out of date, whatever pauses, kills, restarts, joins, removals, and lost, late
//! and one-way messages do.
//!
//! `RAGFS_MODEL_EFFORT=N` runs N times as many random steps, and takes the search one fault deeper.

mod resets;
mod scenarios;
mod world;

use std::mem::discriminant;

use ragfs_core::Millis;
use stateright::{Checker, Chooser, Model, Property};

use self::world::{Link, NODES, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Event {
    Start(usize),
    Kill(usize),
    Pause(usize, bool),
    Isolate(usize, Link, Link),
    SetLink(usize, usize, Link),
    Remove(usize, usize),
    Accuse(usize, usize),
    Patience(bool),
    Ask(usize),
    Deliver(usize),
    Idle(Millis),
    Nothing,
    /// Ends every fault, and gives the cluster time to recover.
    Heal,
}

/// An event, and the rounds that follow it. With `None`, what it has sent is still in flight.
type Action = (Event, Option<u64>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct State {
    world: World,
    steps: usize,
    has_restarted: bool,
    is_healed: bool,
}

struct Cluster {
    starts: Vec<State>,
    steps: usize,
    /// Whether single messages and links are events too.
    is_fine: bool,
}

impl Cluster {
    fn new(formed: &[&[usize]], steps: usize, is_fine: bool) -> Self {
        let start = |members: &&[usize]| State {
            world: World::formed(members),
            steps: 0,
            has_restarted: false,
            is_healed: false,
        };
        Self { starts: formed.iter().map(start).collect(), steps, is_fine }
    }

    fn events(&self, world: &World) -> Vec<Event> {
        let mut events = Vec::new();
        for (at, node) in world.nodes.iter().enumerate().filter(|(_, node)| !node.is_gone) {
            let others = (0..NODES).filter(|&other| other != at);
            if !node.is_running() {
                events.push(Event::Start(at));
                let running = others.filter(|&other| world.nodes[other].is_running());
                events.extend(running.map(|through| Event::Remove(through, at)));
                continue;
            }
            events.extend([Event::Kill(at), Event::Pause(at, !node.is_paused)]);
            let (up, lossy, late) = (Link::Up, Link::Lossy, Link::Late);
            let ways: &[_] = match node.is_isolated {
                false => &[(lossy, lossy), (lossy, up), (up, late)],
                true => &[(up, up)],
            };
            events.extend(ways.iter().map(|&(to, from)| Event::Isolate(at, to, from)));
            for other in others.filter(|_| self.is_fine) {
                events.extend([up, up, lossy, late].map(|link| Event::SetLink(at, other, link)));
                events.extend([Event::Accuse(at, other), Event::Ask(at)]);
            }
        }
        if self.is_fine {
            events.extend((0..8).map(Event::Deliver));
            events.extend([1, 400, 2_999, 3_200].map(Event::Idle));
            events.extend([Event::Nothing, Event::Patience(!world.is_patient)]);
        }
        events
    }
}

impl Model for Cluster {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        self.starts.clone()
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        // Within a lease, past a lease and a takeover, and past the wait of a restart.
        let rounds: &[_] = match self.is_fine {
            true => {
                &[None, None, None, None, Some(0), Some(1), Some(2), Some(4), Some(8), Some(34)]
            }
            false => &[None, Some(1), Some(7), Some(37)],
        };
        if state.steps < self.steps {
            let events = self.events(&state.world).into_iter();
            actions.extend(events.flat_map(|event| rounds.iter().map(move |&then| (event, then))));
        } else if !state.is_healed && self.is_fine {
            // The news of a removal may be gone too, and then the others wait for that node.
            let has_lost_one = state.world.nodes.iter().any(|node| node.is_gone);
            actions.push((Event::Heal, Some(if has_lost_one { 40 } else { 8 })));
        }
    }

    fn next_state(&self, state: &State, (event, rounds): Action) -> Option<State> {
        let mut state = State { steps: state.steps + 1, ..state.clone() };
        let world = &mut state.world;
        match event {
            Event::Start(node) => world.start(node),
            Event::Kill(node) => world.kill(node),
            Event::Pause(node, is_paused) => world.nodes[node].is_paused = is_paused,
            Event::Isolate(node, to, from) => world.isolate(node, to, from),
            Event::Patience(is_patient) => world.is_patient = is_patient,
            Event::SetLink(from, to, link) => world.links[from][to] = link,
            Event::Remove(through, node) => world.remove(through, node),
            Event::Accuse(node, other) => world.accuse(node, other),
            Event::Ask(node) => world.ask_around(node),
            Event::Deliver(nth) => _ = world.deliver(nth),
            Event::Idle(span) => world.idle(span),
            Event::Nothing => {}
            Event::Heal => {
                (world.links, world.is_patient) = (Default::default(), false);
                for node in 0..NODES {
                    world.nodes[node].is_paused = false;
                    if !world.nodes[node].is_running() && !world.nodes[node].is_gone {
                        world.start(node);
                    }
                }
                state.is_healed = true;
            }
        }
        state.has_restarted |= matches!(event, Event::Start(0..3));
        rounds.into_iter().for_each(|rounds| state.world.run(rounds));
        Some(state)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always("at most one owner", |_, state: &State| !state.world.had_two_owners),
            Property::always("never stale", |_, state: &State| !state.world.was_stale),
            // A new node can't join once its only initial peer has been removed.
            Property::always(
                "all serve once the faults end",
                |_, State { world, is_healed, .. }| {
                    !is_healed || world.is_whole() || world.has_founder_gone()
                },
            ),
            Property::sometimes("keys change hands", |_, State { world, .. }| {
                world.is_whole() && world.has_lost_values()
            }),
            Property::sometimes("a restart is warm", |_, State { world, has_restarted, .. }| {
                *has_restarted && world.is_whole() && !world.has_lost_values()
            }),
        ]
    }
}

/// Draws a kind of event first, so that the kinds with many instances don't crowd out the rest.
#[derive(Clone)]
struct ByKind;

impl Chooser<Cluster> for ByKind {
    type State = fastrand::Rng;

    fn new_state(&self, seed: u64) -> fastrand::Rng {
        fastrand::Rng::with_seed(seed)
    }

    fn choose_initial_state(&self, rng: &mut fastrand::Rng, states: &[State]) -> usize {
        rng.usize(..states.len())
    }

    fn choose_action(&self, rng: &mut fastrand::Rng, _: &State, actions: &[Action]) -> usize {
        let mut kinds = Vec::new();
        for (event, _) in actions {
            // A removal is for good, so it would soon leave nothing to test.
            let is_offered = !matches!(event, Event::Remove(..)) || rng.u8(..) < 2;
            if is_offered && !kinds.contains(&discriminant(event)) {
                kinds.push(discriminant(event));
            }
        }
        let kind = rng.choice(kinds).unwrap();
        let of_kind = (0..actions.len()).filter(|&at| discriminant(&actions[at].0) == kind);
        rng.choice(Vec::from_iter(of_kind)).unwrap()
    }
}

fn effort() -> usize {
    std::env::var("RAGFS_MODEL_EFFORT").map_or(1, |effort| effort.parse().unwrap())
}

fn judge(checker: impl Checker<Cluster>) {
    let checker = checker.join();
    println!("{} states", checker.state_count());
    checker.assert_properties();
}

#[test]
fn ownership_holds_under_every_short_run_of_faults() {
    let faults = if effort() > 1 { 4 } else { 3 };
    judge(Cluster::new(&[&[1, 0, 2]], faults, false).checker().spawn_dfs());
}

#[test]
fn ownership_holds_under_long_random_runs() {
    let formed: [&[usize]; 5] = [&[0, 1, 2], &[2, 1, 0], &[1, 0], &[0, 1, 2, 3], &[3]];
    let checker = Cluster::new(&formed, 60, true).checker().target_state_count(60_000 * effort());
    judge(checker.spawn_simulation(1, ByKind));
}
