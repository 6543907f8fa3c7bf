//! Machines that lack something: disk space, direct I/O, io_uring, locked memory.

use std::collections::BTreeMap;
use std::thread;

use ragfs_verify::harness::{Server, Shell, Site, value};
use rustix::process::{Resource, Rlimit, prlimit};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use crate::{SMALL, eventually};

for_both_shells!(
    a_capacity_over_the_free_space_is_refused_with_both_sizes,
    reads_go_on_while_writes_fail_and_writes_resume,
    without_direct_io_it_says_so_once_and_works,
    without_io_uring_it_works_or_says_why_not,
    without_locked_memory_it_works_or_says_why_not,
);

/// Starts a server in which a system call fails, if its arguments meet `conditions`.
fn start_denied(
    site: &Site,
    call: i64,
    conditions: Vec<SeccompCondition>,
    errno: i32,
) -> Result<Server, String> {
    let mut command = site.command();
    denied(call, conditions, errno, move || Server::start(&mut command))
}

/// Does `work` where that system call fails, as it does in the processes that `work` starts.
pub fn denied<T: Send + 'static>(
    call: i64,
    conditions: Vec<SeccompCondition>,
    errno: i32,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    let rules = SeccompRule::new(conditions).into_iter().collect();
    let (deny, arch) =
        (SeccompAction::Errno(errno as u32), std::env::consts::ARCH.try_into().unwrap());
    let filter =
        SeccompFilter::new(BTreeMap::from([(call, rules)]), SeccompAction::Allow, deny, arch);
    let program = BpfProgram::try_from(filter.unwrap()).unwrap();
    // A filter binds one thread, and its children.
    let start = move || {
        seccompiler::apply_filter(&program).unwrap();
        work()
    };
    thread::spawn(start).join().unwrap()
}

/// Picks the `fcntl` that turns direct I/O on.
pub fn sets_direct() -> Vec<SeccompCondition> {
    let argument = |index, op, value| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, op, value).unwrap()
    };
    let direct = libc::O_DIRECT as u64;
    vec![
        argument(1, SeccompCmpOp::Eq, libc::F_SETFL as u64),
        argument(2, SeccompCmpOp::MaskedEq(direct), direct),
    ]
}

/// A site whose store has one value, on disk.
fn stocked(shell: Shell) -> Site {
    let site = Site::new(shell, SMALL);
    let server = site.start();
    server.client().put("stock", value("stock", 50_000));
    server.stop();
    site
}

fn assert_serves(server: &Server) {
    assert_eq!(server.client().get("stock"), Some(value("stock", 50_000)));
}

fn assert_serves_or_points_to_ragfs(shell: Shell, started: Result<Server, String>, cause: &str) {
    match started {
        Ok(server) => assert_serves(&server),
        Err(said) => {
            assert!(shell == Shell::Glommio && said.lines().count() == 1, "{said}");
            assert!(said.contains(cause) && said.contains("run `ragfs` instead"), "{said}");
        }
    }
}

fn a_capacity_over_the_free_space_is_refused_with_both_sizes(shell: Shell) {
    let site = stocked(shell);
    let filesystem = rustix::fs::statvfs(site.path()).unwrap();
    let too_much = filesystem.f_blocks * filesystem.f_frsize + (1 << 30);
    site.configure(&format!(
        "storage.disk_capacity = {too_much}\nstorage.cache2.append_shards = 32"
    ));
    let said = site.refusal();
    assert!(said.contains("disk_capacity needs") && said.contains("has room for"), "{said}");
    site.configure(SMALL);
    assert_serves(&site.start());
}

fn reads_go_on_while_writes_fail_and_writes_resume(shell: Shell) {
    let site = stocked(shell);
    let server =
        Server::start(&mut site.command_under(&["sh", "-c", "trap '' XFSZ; exec \"$@\"", "sh"]))
            .unwrap();
    let limit_files = |current| {
        prlimit(Some(server.process.pid()), Resource::Fsize, Rlimit { current, maximum: None })
            .unwrap();
    };
    let put = |value: &str| server.client().request("PUT", "/k", value.as_bytes());
    put("old");

    limit_files(Some(4096));
    eventually("a put is refused", || {
        let response = put("new");
        response.status == 500 && response.text().contains("the disk is failing writes")
    });
    assert_eq!(server.client().get("k"), None);
    assert_serves(&server);
    assert!(
        server.metric("ragfs_store_write_errors_total") > 0
            && server.log().contains("cannot write")
    );

    limit_files(None);
    eventually("puts resume", || put("resumed").status == 201);
    server.stop();
    assert_eq!(site.start().client().get("k").unwrap(), b"resumed");
}

fn without_direct_io_it_says_so_once_and_works(shell: Shell) {
    let site = stocked(shell);
    let server = start_denied(&site, libc::SYS_fcntl, sets_direct(), libc::EINVAL).unwrap();
    assert_eq!(server.log().matches("using buffered I/O").count(), 1, "{}", server.log());
    assert_serves(&server);
    server.client().put("buffered", "kept");
    server.stop();
    assert_eq!(site.start().client().get("buffered").unwrap(), b"kept");
}

fn without_io_uring_it_works_or_says_why_not(shell: Shell) {
    let site = stocked(shell);
    for (errno, cause) in [(libc::EPERM, "not permitted"), (libc::ENOSYS, "not implemented")] {
        let started = start_denied(&site, libc::SYS_io_uring_setup, Vec::new(), errno);
        assert_eq!(started.is_ok(), shell == Shell::Tokio);
        assert_serves_or_points_to_ragfs(shell, started, cause);
    }
}

fn without_locked_memory_it_works_or_says_why_not(shell: Shell) {
    let site = stocked(shell);
    let started =
        Server::start(&mut site.command_under(&["sh", "-c", "ulimit -l 0; exec \"$@\"", "sh"]));
    assert_serves_or_points_to_ragfs(shell, started, "ulimit -l");
}
