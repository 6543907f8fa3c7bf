//! The Rust client's CPU for a get, beside that of `percas-client`, against one server.

use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use ragfs_verify::harness::{Server, Shell, Site, value};
use rustix::time::{ClockId, clock_gettime};
use tokio::task::{LocalSet, spawn_local};

use crate::{Args, spread, verdict};

const KEYS: usize = 500;
/// A value's KiB, and the tasks that get at once.
const WORKS: [(usize, usize); 3] = [(1, 1), (1, 32), (64, 32)];

pub fn run(args: &Args) {
    let (site, core) = (Site::new(Shell::Tokio, ""), args.server_core.to_string());
    let server = Server::start(&mut site.command_under(&["taskset", "-c", &core])).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    LocalSet::new().block_on(&runtime, compare(args, &server));
}

async fn compare(args: &Args, server: &Server) {
    let [data, control] = [server.data, server.ctrl].map(|addr| format!("http://{addr}"));
    let ours = ragfs_client::Client::builder().data_url(&data).control_url(&control);
    let ours = ours.build().unwrap();
    let theirs = Rc::new(percas_client::ClientBuilder::new(data, control).build().unwrap());
    let get_ours = async move |key: &str| Some(ours.get(key).await.unwrap()?.len());
    let get_theirs = async move |key: &str| Some(theirs.get(key).await.unwrap()?.len());

    println!("\n| client's get | ragfs, CPU µs | percas-client, CPU µs | ratio (range) | target |");
    println!("|---|--:|--:|---|---|");
    for (kib, tasks) in WORKS {
        let mut filler = server.client();
        keys().for_each(|key| filler.put(&key, value(&key, kib << 10)));
        let mut rounds = Vec::new();
        for _ in 0..args.rounds {
            let ours = cpu_micros(args, tasks, kib, &get_ours).await;
            rounds.push((ours, cpu_micros(args, tasks, kib, &get_theirs).await));
        }
        let ours = spread(rounds.iter().map(|&(ours, _)| ours))[0];
        let theirs = spread(rounds.iter().map(|&(_, theirs)| theirs))[0];
        let [ratio, low, high] = spread(rounds.iter().map(|(ours, theirs)| ours / theirs));
        let (name, verdict) = (format!("{kib} KiB, {tasks} at once"), verdict(ratio <= 1.0));
        println!(
            "| {name} | {ours:.1} | {theirs:.1} | {ratio:.2} ({low:.2}-{high:.2}) | 1.00 {verdict} |"
        );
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
