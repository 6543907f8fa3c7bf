//! A partition between network namespaces, under clients that still reach every node.
//!
//! The test runs itself again in a namespace that is the nodes' router. It needs `ip`, `unshare`
//! and `nsenter`, and user namespaces, but not root.

use std::net::SocketAddr;
use std::process::Command;

use ragfs_verify::harness::{Client, Process, Server, Shell, Site, eventually};

use crate::SMALL;
use crate::history::Clients;

const IS_ROUTER: &str = "RAGFS_TEST_IS_ROUTER";

/// A namespace with one node, at 10.0.N.2, whose only link is to the router.
struct Host {
    number: usize,
    server: Server,
    _site: Site,
    _namespace: Process,
}

impl Host {
    fn start(number: usize) -> Self {
        let namespace = Process::spawn(Command::new("unshare").args(["--net", "sleep", "600"]));
        let pid = namespace.pid().as_raw_nonzero().to_string();
        let net_of = |pid: &str| std::fs::read_link(format!("/proc/{pid}/ns/net")).unwrap();
        eventually("the namespace exists", || net_of(&pid) != net_of("self"));
        let inside = format!("nsenter --target {pid} --net");
        for line in [
            format!("ip link add to{number} type veth peer name eth0 netns {pid}"),
            format!("ip address add 10.0.{number}.1/24 dev to{number}"),
            format!("ip link set to{number} up"),
            format!("{inside} ip address add 10.0.{number}.2/24 dev eth0"),
            format!("{inside} ip link set eth0 up"),
            format!("{inside} ip link set lo up"),
            format!("{inside} ip route add default via 10.0.{number}.1"),
        ] {
            run(&line);
        }
        let site = Site::new(Shell::Tokio, SMALL);
        let mut command = site.command_under(&Vec::from_iter(inside.split(' ')));
        command.env("RAGFS_CONFIG_SERVER_LISTEN_DATA_ADDR", "0.0.0.0:7654");
        command.env("RAGFS_CONFIG_SERVER_LISTEN_CTRL_ADDR", "0.0.0.0:7655");
        command.env("RAGFS_CONFIG_SERVER_INITIAL_PEERS", "http://10.0.0.2:7655");
        let server = Server::start(&mut command).unwrap();
        Self { number, server, _site: site, _namespace: namespace }
    }

    fn address(&self, port: u16) -> SocketAddr {
        ([10, 0, self.number as u8, 2], port).into()
    }

    fn members(&self, status: &str) -> usize {
        let page = Client::connect(self.address(7655)).request("GET", "/members", &[]).text();
        page.matches(&format!("\"{status}\"")).count()
    }

    /// Has the router drop, or pass again, what this host sends to the other.
    fn route_to(&self, other: &Self, verb: &str) {
        run(&format!("ip rule {verb} iif to{} to 10.0.{}.2 blackhole", self.number, other.number));
    }
}

fn run(line: &str) {
    let mut words = line.split(' ');
    let status = Command::new(words.next().unwrap()).args(words).status();
    assert!(status.is_ok_and(|status| status.success()), "{line}");
}

#[test]
#[ignore = "needs iproute2 and user namespaces"]
fn no_read_is_stale_through_a_partition() {
    if std::env::var_os(IS_ROUTER).is_none() {
        // The build may need the network, which the router doesn't have.
        Shell::Tokio.path();
        let mut again = Command::new("unshare");
        again.args(["--user", "--map-root-user", "--net"]).arg(std::env::current_exe().unwrap());
        again.args(["--ignored", "--exact", "partition::no_read_is_stale_through_a_partition"]);
        let output = again.env(IS_ROUTER, "1").env("CARGO_NET_OFFLINE", "true").output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        return assert!(output.status.success() && said.contains("1 passed"), "{said}");
    }
    run("ip link set lo up");
    std::fs::write("/proc/sys/net/ipv4/ip_forward", "1").unwrap();
    let hosts = [0, 1, 2].map(Host::start);
    let all_alive = || hosts.iter().all(|host| host.members("alive") == 3);
    eventually("the cluster has formed", all_alive);
    Clients::during(hosts.iter().map(|host| host.address(7654)).collect(), |clients| {
        clients.wait_for_progress();
        // First both ways, and then only what the cut-off node sends.
        for (cut, is_both_ways) in [(0, true), (2, false)] {
            let set = |verb| {
                for other in hosts.iter().filter(|other| other.number != cut) {
                    hosts[cut].route_to(other, verb);
                    is_both_ways.then(|| other.route_to(&hosts[cut], verb));
                }
            };
            set("add");
            eventually("the others take it for dead", || hosts[1].members("dead") == 1);
            clients.wait_for_progress();
            let refusal = Client::connect(hosts[cut].address(7654)).request("PUT", "/key", &[]);
            assert_eq!(refusal.status, 503, "{}", hosts[cut].server.log());
            set("del");
            eventually("the partition has healed", all_alive);
            clients.wait_for_progress();
        }
    });
}
