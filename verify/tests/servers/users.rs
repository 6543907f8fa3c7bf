//! Servers that run as a user who isn't root.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use ragfs_verify::harness::{Client, Server, Shell, Site};
use ragfs_verify::history::{History, Mix, Session};
use tempfile::TempDir;

use crate::SMALL;
use crate::histories::play;
use crate::resp::{NO_RAM, PORT};

for_both_shells!(
    #[ignore = "needs root, to become another user"]
    privileged_a_user_with_little_locked_memory_is_served_or_told_why_not,
    #[ignore = "needs root, to become another user"]
    privileged_an_unwritable_directory_is_named_and_the_store_stays_warm,
    #[ignore = "needs root, to become another user"]
    privileged_an_unwritable_root_is_served_and_refuses_changes,
);

struct User {
    /// Nobody else has it, as the kernel counts locked memory by user.
    id: u32,
    site: Site,
    /// Apart from the site, to which the user may have no way from `/`.
    home: TempDir,
}

impl User {
    fn new(shell: Shell) -> Self {
        static USERS: AtomicU32 = AtomicU32::new(0);
        let id = 1_000_000 + std::process::id() * 16 + USERS.fetch_add(1, Ordering::Relaxed);
        let home = tempfile::tempdir_in("/var/tmp").unwrap();
        let config = format!("{SMALL}{PORT}{NO_RAM}server.dir = {:?}", home.path().join("node"));
        let site = Site::new(shell, &config);
        fs::hard_link(shell.path(), site.path().join("server")).unwrap();
        [home.path(), site.path()].iter().for_each(|dir| chown(dir, Some(id), None).unwrap());
        Self { id, site, home }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    fn start(&self, locked_kib: u32, args: &[&str]) -> Result<Server, String> {
        let id = self.id.to_string();
        let script = format!("ulimit -l {locked_kib}; exec ./server \"$@\"");
        let user = ["setpriv", "--reuid", &id, "--regid", &id, "--clear-groups"];
        let mut command = self.site.command_under(&[&user[..], &["sh", "-c", &script]].concat());
        Server::start(command.args(args))
    }
}

fn chmod(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn privileged_a_user_with_little_locked_memory_is_served_or_told_why_not(shell: Shell) {
    let history = History::new(64);
    let user = User::new(shell);
    for locked_kib in [8192, 0, 64, 512, 576, 768, 1024, 8192] {
        match user.start(locked_kib, &[]) {
            Ok(server) => {
                let kept = Session::Http(server.client()).read_all(&history);
                assert!(kept > 0 || history.hits() == 0);
                play(&server, &history, Mix { max_len: 200_000, has_expiry: false }, 50);
                server.stop();
            }
            Err(said) => {
                let line = said.lines().last().unwrap();
                assert!(shell == Shell::Glommio && locked_kib < 8192, "{said}");
                assert!(line.contains("ulimit -l") && line.contains("run `ragfs`"), "{said}");
                assert!(!said.contains("panicked"), "{said}");
            }
        }
    }
    history.check();
    assert_eq!(history.failures(), 0);
}

fn privileged_an_unwritable_directory_is_named_and_the_store_stays_warm(shell: Shell) {
    let user = User::new(shell);
    let assert_refused = |name: &str| {
        let said = user.start(8192, &[]).err().expect(name);
        let line = said.lines().last().unwrap();
        assert!(line.contains(user.path(name).to_str().unwrap()), "{said}");
        assert!(line.contains("Permission denied"), "{said}");
    };
    chmod(user.path(""), 0o500);
    assert_refused("node");
    chmod(user.path(""), 0o700);

    let server = user.start(8192, &[]).unwrap();
    server.client().put("k", "old");
    // What is open stays writable.
    chmod(user.path("node/data"), 0);
    server.client().put("k", "new");
    server.stop();
    chmod(user.path("node/data"), 0o700);
    for (name, mode) in [
        ("node", 0o500),
        ("node/data", 0),
        ("node/data/ragfs.data", 0o400),
        ("node/data/ragfs.journal", 0o400),
    ] {
        chmod(user.path(name), mode);
        assert_refused(name);
        chmod(user.path(name), 0o700);
        assert_eq!(user.start(8192, &[]).unwrap().client().get("k").unwrap(), b"new");
    }
}

fn privileged_an_unwritable_root_is_served_and_refuses_changes(shell: Shell) {
    let user = User::new(shell);
    fs::create_dir(user.path("root")).and(fs::write(user.path("root/f"), "old")).unwrap();
    let server = user.start(8192, &["--root", user.path("root").to_str().unwrap()]).unwrap();
    let ask = |method, target: &str, body: &[u8]| {
        Client::connect(server.files.unwrap()).request(method, &format!("/v1/{target}"), body)
    };
    for (method, target, len) in [
        ("PUT", "file?path=f", 10),
        ("PUT", "file?path=f", 2 << 20),
        ("PUT", "file?path=d/new", 2 << 20),
        ("DELETE", "file?path=f", 0),
        ("POST", "mkdir?path=d", 0),
        ("POST", "rename?path=f&to=g", 0),
    ] {
        let refusal = ask(method, target, &vec![0; len]);
        assert!(refusal.status == 403 && refusal.text().contains("permission_denied"), "{target}");
        assert_eq!(ask("GET", "file?path=f", &[]).text(), "old");
    }
    // The cache gives nothing that the backend would now refuse.
    crate::eventually("it is cached", || {
        ask("GET", "file?path=f", &[]).header("cache-status") == Some("ragfs; hit")
    });
    chmod(user.path("root/f"), 0o600);
    assert_eq!(ask("GET", "file?path=f", &[]).status, 403);

    chmod(user.path("root"), 0o777);
    assert_eq!(ask("PUT", "file?path=f", b"new").status, 204);
    assert_eq!(ask("GET", "file?path=f", &[]).text(), "new");
}
