//! Real filesystems that fill up and are freed, each mounted in a namespace of its own.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use ragfs_verify::harness::{Client, Process, Server, Shell, Site, value};
use ragfs_verify::history::{History, Mix, Op, Session};
use rustix::fs::{AtFlags, FallocateFlags, fallocate, linkat};

use crate::histories::play;
use crate::resp::{NO_RAM, PORT};
use crate::{SMALL, eventually};

for_both_shells!(
    #[ignore = "needs root, to mount"]
    privileged_a_store_works_and_restarts_warm_on_a_full_disk,
    #[ignore = "needs root, to mount"]
    privileged_writes_that_find_no_space_leave_nothing_stale_and_resume,
    #[ignore = "needs root, to mount"]
    privileged_a_start_with_too_little_space_is_refused_until_there_is_some,
    #[ignore = "needs root, to mount"]
    privileged_a_full_root_refuses_writes_and_keeps_its_files,
);

const TMPFS: &str = "mount -t tmpfs -o size=48m,nr_inodes=0 small disk";
const EXT4: &str = "mkfs.ext4 -q -m 0 -b 4096 image 48M && mount -o loop image disk";
const MIX: Mix = Mix { max_len: 1 << 20, has_expiry: false };

/// A site whose directory `disk` is a small filesystem, for its servers alone.
struct Machine {
    namespace: Process,
    site: Site,
}

impl Machine {
    fn new(shell: Shell, mount: &str, config: &str) -> Self {
        let site = Site::new(shell, &format!("{SMALL}{PORT}{NO_RAM}{config}"));
        // `cat` keeps the namespace until this process is gone, however that comes about.
        let script = format!("mkdir disk && {mount} && touch mounted && exec cat");
        let mut command = Command::new("unshare");
        command.args(["--mount", "sh", "-c", &script]).current_dir(site.path());
        let mut namespace = Process::spawn(command.stdin(Stdio::piped()).stdout(Stdio::null()));
        eventually("it is mounted", || {
            assert_eq!(namespace.status(), None, "cannot {mount}");
            site.path().join("mounted").exists()
        });
        Self { namespace, site }
    }

    /// With the node's directory and its log files on the disk.
    fn for_a_store(shell: Shell, mount: &str) -> Self {
        Self::new(shell, mount, "server.dir = 'disk'\ntelemetry.logs.file.dir = 'disk'")
    }

    /// How this process reaches a file on the disk.
    fn path(&self, name: &str) -> PathBuf {
        format!("/proc/{}/cwd/disk/{name}", self.namespace.pid()).into()
    }

    fn start(&self, args: &[&str]) -> Result<Server, String> {
        let target = self.namespace.pid().to_string();
        let inside = ["nsenter", "--target", &target, "--mount", "--wd"];
        Server::start(self.site.command_under(&inside).args(args))
    }

    /// Takes the last block.
    fn fill(&self) {
        let mut file = File::options().create(true).append(true).open(self.path("fill")).unwrap();
        // ext4 gives back some of what it had set aside, once that is on the disk.
        for len in [1 << 20, 4096, 4096] {
            let error = std::iter::repeat_with(|| file.write_all(&vec![1; len]));
            assert_eq!(
                error.filter_map(Result::err).next().unwrap().kind(),
                ErrorKind::StorageFull
            );
            rustix::fs::syncfs(&file).unwrap();
        }
    }

    fn free(&self) {
        fs::remove_file(self.path("fill")).unwrap();
        rustix::fs::syncfs(File::open(self.path("")).unwrap()).unwrap();
    }
}

fn hits(server: &Server, history: &History) -> u64 {
    Session::Http(server.client()).read_all(history)
}

fn privileged_a_store_works_and_restarts_warm_on_a_full_disk(shell: Shell) {
    for mount in [TMPFS, EXT4] {
        let (machine, history) = (Machine::for_a_store(shell, mount), History::new(256));
        let server = machine.start(&[]).unwrap();
        machine.fill();
        while server.metric("ragfs_store_appended_bytes_total") < 48 << 20 {
            play(&server, &history, MIX, 100);
        }
        let kept = hits(&server, &history);
        server.stop();
        for _ in 0..2 {
            machine.fill();
            assert_eq!(hits(&machine.start(&[]).unwrap(), &history), kept);
        }
        history.check();
        assert!(kept > 0 && history.failures() == 0);
    }
}

fn privileged_writes_that_find_no_space_leave_nothing_stale_and_resume(shell: Shell) {
    for mount in [TMPFS, EXT4] {
        let (machine, history) = (Machine::for_a_store(shell, mount), History::new(256));
        let server = machine.start(&[]).unwrap();
        // As on a copy-on-write or thin volume, the blocks that the store was given aren't there.
        let data = File::options().write(true).open(machine.path("data/ragfs.data")).unwrap();
        for log in 0..4 {
            let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            fallocate(&data, hole, (8 * log + 3) << 20, 4 << 20).unwrap();
        }
        machine.fill();
        eventually("writes are refused", || {
            play(&server, &history, MIX, 50);
            history.failures() > 20
        });
        assert!(server.log().contains("No space left on device"), "{}", server.log());
        hits(&server, &history);

        machine.free();
        let freed = history.now();
        let puts = Vec::from_iter((0..256).map(|key| (key, Op::Put(1_000, None))));
        eventually("writes resume", || {
            Session::Http(server.client()).run(&history, &puts).unwrap();
            history.all_were_written_since(freed) && hits(&server, &history) == 256
        });
        server.stop();
        assert_eq!(hits(&machine.start(&[]).unwrap(), &history), 256);
        history.check();
    }
}

fn privileged_a_start_with_too_little_space_is_refused_until_there_is_some(shell: Shell) {
    for mount in [TMPFS, EXT4] {
        let machine = Machine::for_a_store(shell, mount);
        fs::write(machine.path("fill"), vec![1; 20 << 20]).unwrap();
        let said = machine.start(&[]).err().unwrap();
        assert!(said.contains("disk_capacity needs") && said.contains("has room for"), "{said}");
        machine.free();
        machine.start(&[]).unwrap().client().put("k", "fits");
    }
}

fn privileged_a_full_root_refuses_writes_and_keeps_its_files(shell: Shell) {
    for mount in [TMPFS, EXT4] {
        let machine = Machine::new(shell, mount, "");
        let server = machine.start(&["--root", "disk"]).unwrap();
        let ask = |method, path: &str, body: &[u8]| {
            Client::connect(server.files.unwrap()).request(method, &format!("/v1/{path}"), body)
        };
        assert_eq!(ask("PUT", "file?path=f", b"old").status, 201);
        eventually("it is cached", || {
            ask("GET", "file?path=f", &[]).header("cache-status") == Some("ragfs; hit")
        });
        machine.fill();
        for (path, len) in [("f", 50_000), ("f", 3 << 20), ("new", 50_000), ("new", 3 << 20)] {
            let refusal = ask("PUT", &format!("file?path={path}"), &value("new", len));
            assert!(refusal.status == 507 && refusal.text().contains("no_space"), "{refusal:?}");
            assert_eq!(ask("GET", "file?path=f", &[]).text(), "old");
            assert_eq!(ask("GET", "file?path=new", &[]).status, 404);
        }
        let names = fs::read_dir(machine.path("")).unwrap().map(|it| it.unwrap().file_name());
        assert_eq!(names.filter(|name| name != "lost+found").count(), 2);

        assert_eq!(ask("DELETE", "file?path=fill", &[]).status, 204);
        assert_eq!(ask("PUT", "file?path=f", &value("new", 3 << 20)).status, 204);
        assert!(ask("GET", "file?path=f", &[]).body == value("new", 3 << 20));
    }
}

/// This is here as only a filesystem in RAM takes a million entries quickly.
#[test]
#[ignore = "needs root, to mount"]
fn privileged_a_directory_of_over_a_million_entries_is_not_listed() {
    let machine = Machine::new(Shell::Tokio, TMPFS, "");
    let dir = File::open(machine.path("")).unwrap();
    fs::write(machine.path("0"), "content").unwrap();
    (1..=1_000_000).for_each(|n| linkat(&dir, "0", &dir, n.to_string(), AtFlags::empty()).unwrap());
    let server = machine.start(&["--root", "disk"]).unwrap();
    let mut client = Client::try_connect(server.files.unwrap(), Duration::from_secs(300)).unwrap();
    let refusal = client.request("GET", "/v1/list?path=/&limit=1", &[]);
    assert!(refusal.status == 413 && refusal.text().contains("1,000,000 entries"), "{refusal:?}");
    assert_eq!(client.request("GET", "/v1/file?path=/1000000", &[]).text(), "content");
}
