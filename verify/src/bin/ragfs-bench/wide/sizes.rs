//! One caller's put and get of values from 16 bytes to 16 MiB.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::Stdio;
use std::time::Instant;

use ragfs_host::{BlockingStore, Options};
use ragfs_verify::harness::{
    Client, Cluster, PythonPackage, RedisServer, RespClient, Server, Shell, Site, output_of,
    scratch_dir, value,
};

use crate::report::{figure, header, line, median};
use crate::servers::WITH_RESP;
use crate::{Args, c};

const SIZES: [(&str, usize); 5] = [
    ("16 B", 16),
    ("1 KiB", 1 << 10),
    ("64 KiB", 64 << 10),
    ("1 MiB", 1 << 20),
    ("16 MiB", 16 << 20),
];
const SECONDS: f64 = 0.2;

/// The microseconds of a put and of a get, given a value and a number of keys.
type Interface<'a> = (&'a str, &'a dyn Fn(&[u8], usize) -> [f64; 2]);

pub fn run(args: &Args) {
    let (site, redis) = (Site::new(Shell::Tokio, WITH_RESP), RedisServer::start());
    let (server, cluster) = (site.start(), Cluster::start(Shell::Tokio, 3, ""));
    let glommio_site = Site::new(Shell::Glommio, "");
    let glommio = glommio_site.start();
    let (c, python) = (c::Library::install(""), PythonPackage::build());
    let in_c = c.link("sizes.c", "libragfs_core.so");
    let program = |mut program: std::process::Command, value: &[u8], keys: usize| {
        let dir = scratch_dir();
        program
            .arg(dir.path())
            .args([value.len() as f64, keys as f64, SECONDS].map(|it| it.to_string()));
        serde_json::from_str::<[f64; 2]>(&output_of(&mut program)).unwrap()
    };
    let interfaces: [Interface; 10] = [
        ("Rust", &in_rust),
        ("C", &|value, keys| program(std::process::Command::new(&in_c), value, keys)),
        ("Python", &|value, keys| {
            let mut python = python.python();
            python.arg("verify/peers/time_sizes.py");
            program(python, value, keys)
        }),
        ("HTTP", &|value, keys| over_http(server.data, value, keys)),
        ("HTTP, glommio", &|value, keys| over_http(glommio.data, value, keys)),
        ("RESP", &|value, keys| over_resp(server.resp.unwrap(), value, keys)),
        ("(Redis itself)", &|value, keys| over_resp(redis.addr, value, keys)),
        ("client", &|value, keys| by_client(server.data, value, keys)),
        ("client, 3 nodes", &|value, keys| by_client(cluster.data(0), value, keys)),
        ("CLI", &|value, keys| by_commands(&site, &server, value, keys)),
    ];

    header(&[&["µs to put / get"][..], &SIZES.map(|(name, _)| name)].concat());
    for (name, time) in interfaces {
        let cells = SIZES.map(|(_, len)| {
            // They fit in RAM, but for the largest, which fit on the disk.
            let (value, keys) = (value("v", len), ((32 << 20) / len).clamp(2, 100));
            let rounds = args.in_turns(|| time(&value, keys));
            [0, 1].map(|at| figure(median(rounds.iter().map(|round| round[at])))).join(" / ")
        });
        line(&[&[name.into()][..], &cells].concat());
    }
}

/// The mean microseconds of a request, over whole passes of the keys.
fn time(keys: usize, mut request: impl FnMut(usize)) -> f64 {
    let (began, mut count) = (Instant::now(), 0);
    while began.elapsed().as_secs_f64() < SECONDS {
        (0..keys).for_each(&mut request);
        count += keys;
    }
    began.elapsed().as_secs_f64() * 1e6 / count as f64
}

fn in_rust(value: &[u8], keys: usize) -> [f64; 2] {
    let dir = scratch_dir();
    let store = BlockingStore::open(&Options::new(dir.path())).unwrap();
    let put = time(keys, |n| store.put(n.to_ne_bytes(), value, None).unwrap());
    [
        put,
        time(keys, |n| assert_eq!(store.get(n.to_ne_bytes()).unwrap().unwrap().len(), value.len())),
    ]
}

fn over_http(addr: SocketAddr, value: &[u8], keys: usize) -> [f64; 2] {
    let mut client = Client::connect(addr);
    let puts = Vec::from_iter((0..keys).map(|n| Client::encode("PUT", &format!("/{n}"), value)));
    let put = time(keys, |n| {
        client.send(&puts[n]).unwrap();
        assert_eq!(client.receive().unwrap().status, 201);
    });
    [put, time(keys, |n| assert_eq!(client.get(&n.to_string()).unwrap().len(), value.len()))]
}

fn over_resp(addr: SocketAddr, value: &[u8], keys: usize) -> [f64; 2] {
    let mut socket = TcpStream::connect(addr).unwrap();
    socket.set_nodelay(true).unwrap();
    let mut time = |command: &[u8], more: &[&[u8]], expected: &[u8]| {
        let encode = |n: usize| RespClient::encode(&[&[command, &n.to_ne_bytes()], more].concat());
        let (requests, mut reply) = (Vec::from_iter((0..keys).map(encode)), expected.to_vec());
        time(keys, |n| {
            socket.write_all(&requests[n]).unwrap();
            socket.read_exact(&mut reply[..5]).unwrap();
            assert_eq!(reply[..5], expected[..5]);
            socket.read_exact(&mut reply[5..]).unwrap();
        })
    };
    [time(b"SET", &[value], b"+OK\r\n"), time(b"GET", &[], &RespClient::bulk(value))]
}

fn by_client(addr: SocketAddr, value: &[u8], keys: usize) -> [f64; 2] {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let client =
        ragfs_client::Client::builder().data_url(format!("http://{addr}")).build().unwrap();
    let value = ragfs_host::Bytes::copy_from_slice(value);
    let put = time(keys, |n| runtime.block_on(client.put(&n.to_string(), value.clone())).unwrap());
    let get = |n: usize| runtime.block_on(client.get(&n.to_string())).unwrap().unwrap();
    [put, time(keys, |n| assert_eq!(get(n).len(), value.len()))]
}

fn by_commands(site: &Site, server: &Server, value: &[u8], keys: usize) -> [f64; 2] {
    let (input, url) = (site.path().join("value"), format!("http://{}", server.data));
    fs::write(&input, value).unwrap();
    ["put", "get"].map(|verb| {
        time(keys.min(10), |n| {
            let mut command = site.command_with(&[verb, &n.to_string(), "--url", &url]);
            command.stdin(File::open(&input).unwrap()).stdout(Stdio::null());
            assert!(command.status().unwrap().success());
        })
    })
}
