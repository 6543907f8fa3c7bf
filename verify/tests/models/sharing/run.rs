//! One run of a scenario: two real caches, taken through a list of steps.

use std::collections::BTreeMap;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use ragfs_fs::Bytes;

use super::identity::Identity;
use super::requests::{Answer, Change, path};
use super::scheduler::{Gate, Processes, Role, Scheduler, with_scheduler};
use super::{Request, Scenario, Step};
use crate::at_once;
use crate::remote::{Call, Fault, Tree};

/// The oldest tree that a query may show: by its own process's changes, and by anyone's.
type Floors = [usize; 2];

#[derive(Default)]
struct Client<'a> {
    has_started: bool,
    work: Option<LocalBoxFuture<'a, Option<Answer>>>,
    /// For a query under way.
    floors: Floors,
    /// For a change: the tree that it made.
    made: Option<usize>,
}

pub struct Run<'a> {
    scenario: &'a Scenario,
    processes: &'a Processes,
    clients: Vec<Client<'a>>,
    /// Each state that the backend has been in.
    trees: Vec<Tree>,
    /// The provider's objects at the start.
    backup: BTreeMap<Bytes, Bytes>,
    identity: Identity,
    has_misbehaved: bool,
    broken: Option<String>,
}

impl<'a> Run<'a> {
    pub fn new(processes: &'a Processes, scenario: &'a Scenario) -> Self {
        with_scheduler(|it| *it = Scheduler::default());
        // This outdates all that the caches know from earlier runs.
        processes.0.iter().for_each(|fs| at_once(Change::RemoveAll("/").make(fs)));
        let tree = Tree([(path("/d/f"), Some("old".into()))].into());
        with_scheduler(|it| (it.remote.tree, it.remote.objects) = (tree.clone(), BTreeMap::new()));
        for fs in &processes.0 {
            scenario.warm_up.iter().for_each(|query| _ = at_once(query.ask(fs)));
        }
        Self {
            scenario,
            processes,
            clients: scenario.clients.iter().map(|_| Client::default()).collect(),
            trees: vec![tree],
            backup: with_scheduler(|it| it.remote.objects.clone()),
            identity: Identity::default(),
            has_misbehaved: false,
            broken: None,
        }
    }

    pub fn take(&mut self, step: &Step) {
        match step {
            Step::Start(client) => self.start(*client),
            Step::Pass(gate, fault) => {
                self.pass(gate, *fault);
                while let Some(next) = self.goes_with(gate) {
                    self.pass(&next, *fault);
                }
            }
            Step::Evict(key) => with_scheduler(|it| _ = it.remote.objects.remove(key)),
            Step::Restore => {
                self.has_misbehaved = true;
                with_scheduler(|it| it.remote.objects = self.backup.clone());
            }
        }
    }

    pub fn next_steps(&self, may_fail: bool) -> Vec<Step> {
        let mut unstarted = Vec::from_iter(0..self.clients.len());
        unstarted.retain(|&client| !self.clients[client].has_started);
        // It makes no odds which of two like clients is first.
        unstarted.dedup_by_key(|client| self.scenario.clients[*client]);
        let mut steps: Vec<_> = unstarted.into_iter().map(Step::Start).collect();
        with_scheduler(|it| {
            for gate in &it.waiting {
                let faults: &[_] = match gate.call {
                    _ if gate.is_answered || !may_fail => &[None],
                    Call::Look | Call::Change => &[None],
                    Call::Get(_) => &[None, Some(Fault::Refused)],
                    _ => &[None, Some(Fault::Refused), Some(Fault::Ignored)],
                };
                steps.extend(faults.iter().map(|&fault| Step::Pass(gate.clone(), fault)));
            }
            if may_fail {
                steps.extend(it.remote.objects.keys().cloned().map(Step::Evict));
                steps.push(Step::Restore);
            }
        });
        steps
    }

    /// Equal for two runs that can't be told apart from here on.
    pub fn fingerprint(&self) -> u64 {
        let clients: Vec<_> = self.clients.iter().map(|it| (it.floors, it.made)).collect();
        let rest = (clients, &self.trees, self.has_misbehaved);
        with_scheduler(|it| self.identity.fingerprint(&it.remote, rest))
    }

    /// Cancels the queries, and asks each process once more while the changes stand still, as
    /// they would if their process were killed. Returns the promise that the run has broken.
    pub fn finish(mut self) -> Option<String> {
        let is_idle = with_scheduler(|it| it.waiting.is_empty());
        if is_idle && self.clients.iter().any(|client| client.work.is_some()) {
            self.broken = Some("a client waits for nothing".into());
        }
        for (client, (_, request)) in self.clients.iter_mut().zip(&self.scenario.clients) {
            client.work.take_if(|_| *request == Request::Query);
        }
        for (process, fs) in self.processes.0.iter().enumerate() {
            self.judge(&at_once(self.scenario.query.ask(fs)), self.floors(process));
        }
        // A change that was dropped would have an unknown outcome, and spoil later runs.
        for mut work in self.clients.into_iter().filter_map(|client| client.work) {
            while (&mut work).now_or_never().is_none() {
                with_scheduler(|it| it.waiting.clear());
            }
        }
        self.broken
    }

    fn start(&mut self, client: usize) {
        let ((process, request), query) = (self.scenario.clients[client], self.scenario.query);
        let fs = &self.processes.0[process];
        let (work, floors) = match request {
            Request::Query => (query.ask(fs).map(Some).boxed_local(), self.floors(process)),
            Request::Change(change) => (change.make(fs).map(|()| None).boxed_local(), [0; 2]),
        };
        self.clients[client] = Client { has_started: true, work: Some(work), floors, made: None };
        self.identity.start(process, client);
        self.poll(client);
    }

    fn pass(&mut self, gate: &Gate, fault: Option<Fault>) {
        assert!(with_scheduler(|it| it.waiting.remove(gate)), "a run has not repeated itself");
        let (client, (process, _)) = (gate.client, self.scenario.clients[gate.client]);
        let role = self.role(client);
        self.has_misbehaved |= fault.is_some();
        with_scheduler(|it| it.remote.fault = fault);
        self.poll(client);
        with_scheduler(|it| {
            it.remote.fault = None;
            if !gate.is_answered {
                self.identity.answer(gate, fault, &it.remote);
            }
        });
        if gate.is_answered || !role.may_be_late(&gate.call) {
            self.identity.deliver(process, gate, role.is_announcing(&gate.call));
        }
        // One may have been waiting for this one.
        self.clients_of(process).for_each(|other| self.poll(other));
    }

    /// Where a process has two clients, all of a change's calls to the provider are one step, or
    /// there would be too many orders.
    fn goes_with(&self, gate: &Gate) -> Option<Gate> {
        let is_crowded = (0..self.clients.len()).any(|client| self.role(client).has_company);
        let is_one_step = is_crowded && self.role(gate.client).is_announcing(&gate.call);
        let is_next = |next: &&Gate| is_one_step && next.client == gate.client;
        with_scheduler(|it| it.waiting.iter().find(is_next).cloned())
    }

    fn poll(&mut self, client: usize) {
        let role = self.role(client);
        let Some(work) = &mut self.clients[client].work else { return };
        with_scheduler(|it| it.polled = Some(role));
        let outcome = work.now_or_never();
        with_scheduler(|it| {
            it.polled = None;
            if self.trees.last() != Some(&it.remote.tree) {
                self.clients[client].made = Some(self.trees.len());
                self.trees.push(it.remote.tree.clone());
            }
        });
        if let Some(answer) = outcome {
            self.clients[client].work = None;
            let floors = std::mem::take(&mut self.clients[client].floors);
            answer.iter().for_each(|answer| self.judge(answer, floors));
        }
    }

    fn floors(&self, process: usize) -> Floors {
        let answer = |tree: usize| self.scenario.query.answer_in(&self.trees[tree]);
        let last_finished = |process| {
            let clients = self.clients_of(process).map(|client| &self.clients[client]);
            let made = clients.filter_map(|client| client.made.filter(|_| client.work.is_none()));
            made.filter(|&made| answer(made) != answer(made - 1)).fold(0, usize::max)
        };
        [last_finished(process), last_finished(0).max(last_finished(1))]
    }

    fn judge(&mut self, answer: &Answer, [own, anyones]: Floors) {
        let (query, floor) = (self.scenario.query, if self.has_misbehaved { own } else { anyones });
        if !self.trees[floor..].iter().any(|tree| query.answer_in(tree) == *answer) {
            self.broken = Some(format!("{query:?} gave {answer:?} after {:?}", self.trees[floor]));
        }
    }

    fn role(&self, client: usize) -> Role {
        let process = self.scenario.clients[client].0;
        let is_change = |client: usize| self.scenario.clients[client].1 != Request::Query;
        Role {
            client,
            is_change: is_change(client),
            has_company: self.clients_of(process).count() > 1,
            is_beside_change: self.clients_of(process).any(is_change),
        }
    }

    fn clients_of(&self, process: usize) -> impl Iterator<Item = usize> + use<'a> {
        let clients = self.scenario.clients.iter().enumerate();
        clients.filter_map(move |(client, (its, _))| (*its == process).then_some(client))
    }
}
