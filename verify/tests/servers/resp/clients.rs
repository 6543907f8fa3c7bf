//! Redis's own clients, unchanged.

use std::path::Path;
use std::process::Command;

use ragfs_verify::harness::{Server, Shell, Site, clean_output_of};

use super::{PORT, start};
use crate::SMALL;

for_both_shells!(
    #[ignore = "needs redis-cli"]
    redis_cli,
    #[ignore = "needs redis-benchmark"]
    redis_benchmark,
    #[ignore = "needs redis-py"]
    redis_py,
);

/// All that the command prints. It must succeed.
fn tool(name: &str, server: &Server, args: &str) -> Command {
    let mut command = Command::new(name);
    command.args(["-h", "127.0.0.1", "-p", &server.resp.unwrap().port().to_string()]);
    command.args(args.split(' ')).env_remove("REDISCLI_AUTH");
    command
}

fn redis_cli(shell: Shell) {
    let (site, server) = start(shell, "");
    let cli = |args| clean_output_of(&mut tool("redis-cli", &server, args));
    assert_eq!(cli("set k v ex 100"), "OK\n");
    assert_eq!(cli("-3 --no-raw mget k nothing"), "1) \"v\"\n2) (nil)\n");
    assert!(cli("-3 info server").contains("ragfs_version:"));

    let path = site.path().join("commands");
    std::fs::write(&path, (0..5000).map(|n| format!("SET {n} {n}\r\n")).collect::<String>())
        .unwrap();
    let said = clean_output_of(
        tool("redis-cli", &server, "--pipe").stdin(std::fs::File::open(path).unwrap()),
    );
    assert!(said.contains("errors: 0, replies: 5000"), "{said}");
    assert_eq!(cli("dbsize"), "5001\n");
}

fn redis_benchmark(shell: Shell) {
    let (_site, server) = start(shell, "");
    let args = "-q -n 3200 -c 10 -P 32 -r 100 -t ping,set,get,mset";
    let said = clean_output_of(&mut tool("redis-benchmark", &server, args));
    assert_eq!(said.matches("requests per second").count(), 5, "{said}");
    assert!(!said.contains("WARNING"), "{said}");
    assert_eq!(server.metric("ragfs_resp_errors_total"), 0);
}

fn redis_py(shell: Shell) {
    let site = Site::new(shell, &format!("{SMALL}{PORT}server.token_env = 'TEST_TOKEN'"));
    let server = Server::start(site.command().env("TEST_TOKEN", "sesame")).unwrap();
    let verify = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut python = Command::new(verify.join("../target/python-tests/bin/python"));
    let url = format!("redis://:sesame@{}/0", server.resp.unwrap());
    clean_output_of(python.arg(verify.join("peers/check_redis_py.py")).arg(url));
}
