//! The side thread's tasks, which bring the agent datagrams, time, addresses and refusals.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use ragfs_host::uptime;
use tokio::net::{TcpStream, UdpSocket};
use tokio::runtime::Handle;
use tokio::time::{sleep, timeout};

use super::agent::Probe;
use super::wire::MAX_DATAGRAM;
use super::{Agent, Peer};

const CONNECT_DEADLINE: Duration = Duration::from_millis(500);
/// The longest wait between tries of an initial peer, while the node lacks a lease or members.
const EAGER_RETRY: Duration = Duration::from_secs(1);
const IDLE_RETRY: Duration = Duration::from_secs(10);

type Shared = Arc<Mutex<Agent>>;

pub(super) fn start(
    runtime: &Handle,
    agent: &Shared,
    socket: std::net::UdpSocket,
    peers: &[Peer],
) -> io::Result<()> {
    let _entered = runtime.enter();
    tokio::spawn(converse(agent.clone(), UdpSocket::from_std(socket)?));
    for (at, peer) in peers.iter().enumerate() {
        tokio::spawn(seek(agent.clone(), peer.clone(), at == 0));
    }
    Ok(())
}

async fn converse(agent: Shared, socket: UdpSocket) {
    let mut datagram = vec![0; MAX_DATAGRAM];
    loop {
        let (probes, due) = agent.lock().poll();
        for probe in probes {
            tokio::spawn(try_port(agent.clone(), probe));
        }
        let wait = Duration::from_millis(due.saturating_sub(uptime()));
        if let Ok(Ok((len, source))) = timeout(wait, socket.recv_from(&mut datagram)).await {
            agent.lock().receive(&datagram[..len], source);
        }
    }
}

async fn try_port(agent: Shared, probe: Probe) {
    let connected = timeout(CONNECT_DEADLINE, TcpStream::connect(probe.address)).await;
    if matches!(connected, Ok(Err(error)) if error.kind() == ErrorKind::ConnectionRefused) {
        agent.lock().on_refusal(probe);
    }
}

/// It goes on for good, so that rings that have grown apart meet again.
async fn seek(agent: Shared, peer: Peer, is_first: bool) {
    let (mut has_warned, mut wait) = (false, Duration::from_millis(25));
    loop {
        match peer.resolve().await {
            Ok(addresses) => agent.lock().approach(&addresses, is_first),
            Err(error) if !std::mem::replace(&mut has_warned, true) => {
                tracing::warn!(
                    "cannot find the initial peer {peer}, and will keep trying: {error}"
                );
            }
            Err(_) => {}
        }
        wait = (wait * 2).min(if agent.lock().is_settled() { IDLE_RETRY } else { EAGER_RETRY });
        sleep(wait).await;
    }
}
