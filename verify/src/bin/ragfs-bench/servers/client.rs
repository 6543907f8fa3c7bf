//! The Rust client's CPU for a get, beside that of `percas-client`, against one server.

use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use ragfs_verify::harness::{Server, Shell, value};
use rustix::time::{ClockId, clock_gettime};
use tokio::task::{LocalSet, spawn_local};

use super::Pinned;
use crate::Args;
use crate::report::{Table, Unit};

const KEYS: usize = 500;
/// A value's KiB, and the tasks that get at once.
const WORKS: [(usize, usize); 3] = [(1, 1), (1, 32), (64, 32)];

pub fn run(args: &Args) {
    let pinned = Pinned::start(args, Shell::Tokio, "");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    LocalSet::new().block_on(&runtime, compare(args, &pinned.server));
}

async fn compare(args: &Args, server: &Server) {
    let [data, control] = [server.data, server.ctrl].map(|addr| format!("http://{addr}"));
    let ours = ragfs_client::Client::builder().data_url(&data).control_url(&control);
    let ours = ours.build().unwrap();
    let theirs = Rc::new(percas_client::ClientBuilder::new(data, control).build().unwrap());
    let get_ours = async move |key: &str| Some(ours.get(key).await.unwrap()?.len());
    let get_theirs = async move |key: &str| Some(theirs.get(key).await.unwrap()?.len());

    let mut table = Table::new("The client's get", Unit::Cost("CPU µs"));
    for (kib, tasks) in WORKS {
        let mut filler = server.client();
        keys().for_each(|key| filler.put(&key, value(&key, kib << 10)));
        let mut rounds = Vec::new();
        for _ in 0..args.rounds {
            let ours = cpu_micros(args, tasks, kib, &get_ours).await;
            rounds.push([ours, cpu_micros(args, tasks, kib, &get_theirs).await]);
        }
        table.row(&format!("{kib} KiB, {tasks} at once"), "percas-client", rounds, Some(1.0));
    }
}

fn keys() -> impl Iterator<Item = String> {
    (0..KEYS).map(|n| format!("key-{n}"))
}

/// This process's user and system time for one get, which gives its value's length.
async fn cpu_micros(
    args: &Args,
    tasks: usize,
    kib: usize,
    get: &(impl AsyncFn(&str) -> Option<usize> + Clone + 'static),
) -> f64 {
    let cpu = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap();
    let (before, end) = (cpu(), Instant::now() + Duration::from_secs(args.seconds.into()));
    let gets = join_all((0..tasks).map(|_| spawn_local(load(get.clone(), end, kib << 10)))).await;
    (cpu() - before).as_secs_f64() * 1e6
        / gets.into_iter().map(Result::unwrap).sum::<usize>() as f64
}

/// Gets until `end`, and returns how often.
async fn load(get: impl AsyncFn(&str) -> Option<usize>, end: Instant, len: usize) -> usize {
    let (keys, mut gets) = (Vec::from_iter(keys()), 0);
    while Instant::now() < end {
        assert_eq!(get(&keys[gets % KEYS]).await, Some(len));
        gets += 1;
    }
    gets
}
