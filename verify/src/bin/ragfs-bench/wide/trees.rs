//! Large trees of files through each interface, beside the system's own tools.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use futures_lite::future::block_on;
use ragfs_fs::backend::LocalFs;
use ragfs_fs::{FileSystem, Search};
use ragfs_providers::MemoryProvider;
use ragfs_verify::harness::{Client, PythonPackage, Server, Shell, Site, output_of, scratch_dir};

use crate::files::{LINE, cached, path, seconds};
use crate::report::{figure, header, line, median};
use crate::{Args, c};

const DEPTH: usize = 200;

/// Each is a verb of `ragfs fs`, a path and a pattern.
struct Work {
    name: &'static str,
    verb: &'static str,
    path: String,
    pattern: &'static str,
    /// The entries, matches or bytes in its answer.
    found: usize,
    /// The same, by a tool that is given the path first.
    tool: &'static str,
}

fn works() -> [Work; 5] {
    let work = |name, verb, path: &str, pattern, found, tool| Work {
        name,
        verb,
        path: path.into(),
        pattern,
        found,
        tool,
    };
    [
        work("ls of 100,000", "ls", "/flat", "", 100_000, "ls -l"),
        work("tree of 200,000", "tree", "/tree", "", 202_020, "find -ls"),
        work("glob", "glob", "/tree", "**/f07.md", 2_000, "find -name f07.md"),
        work("grep", "grep", "/tree", "needle", 2_000, "grep -rn -e needle"),
        work("read, 200 levels down", "cat", &("/d".repeat(DEPTH) + "/f"), "", 1024, "cat"),
    ]
}

pub fn run(args: &Args) {
    let (dir, site) = (scratch_dir(), Site::new(Shell::Tokio, ""));
    let root = dir.path();
    write_files(root);
    let server = Server::start(site.command().arg("--root").arg(root)).unwrap();
    let provider = Arc::new(MemoryProvider::new(256 << 20).unwrap());
    let fs = cached(Arc::new(LocalFs::new(root).unwrap()), provider);
    let (c, python) = (c::Library::install("store"), PythonPackage::build());
    let in_c = c.link("trees.c", "libragfs_core.so");

    // One run warms the cache.
    let warm = |run: &dyn Fn()| (run(), median(args.in_turns(|| seconds(run)))).1;
    let program = |mut program: Command, work: &Work| {
        program.arg(root).args([work.verb, &work.path, work.pattern]);
        program.args([work.found, args.rounds as usize].map(|number| number.to_string()));
        median(output_of(&mut program).lines().map(|seconds| seconds.parse().unwrap()))
    };
    header(&["warm, ms", "Rust", "C", "Python", "file API", "CLI", "tool", "its"]);
    for work in &works() {
        let mut python = python.python();
        python.arg("verify/peers/time_trees.py");
        let times =
            [
                warm(&|| assert_eq!(in_rust(&fs, work), work.found)),
                program(Command::new(&in_c), work),
                program(python, work),
                warm(&|| over_http(&server, work)),
                warm(&|| {
                    let words =
                        ["fs", work.verb, work.pattern, &work.path, "--url", &server.files_url()];
                    run_quietly(&mut site.command_with(&Vec::from_iter(
                        words.into_iter().filter(|it| !it.is_empty()),
                    )));
                }),
                warm(&|| {
                    let mut words = work.tool.split(' ');
                    let mut tool = Command::new(words.next().unwrap());
                    run_quietly(tool.arg(root.join(&work.path[1..])).args(words));
                }),
            ];
        let [rust, c, python, http, cli, its] = times.map(|seconds| figure(seconds * 1e3));
        line(&[work.name.into(), rust, c, python, http, cli, format!("`{}`", work.tool), its]);
    }
}

/// The tree has 20 directories of 100 of 100 files of 1 KiB, one in each with a needle.
fn write_files(root: &Path) {
    let (plain, marked) = (LINE.repeat(16), LINE.repeat(15) + "needle\n");
    let tree = (0..200_000).map(|n| {
        let path = format!("tree/d{:02}/d{:02}/f{:02}.md", n / 10_000, n / 100 % 100, n % 100);
        (path, if n % 100 == 0 { &marked[..] } else { &plain })
    });
    let flat = (0..100_000).map(|n| (format!("flat/f{n}"), ""));
    for (path, text) in tree.chain(flat).chain([("d/".repeat(DEPTH) + "f", &plain[..])]) {
        let path = root.join(path);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, text)).unwrap();
    }
    // Writing back would compete with what is measured.
    rustix::fs::syncfs(fs::File::open(root).unwrap()).unwrap();
}

fn in_rust(fs: &dyn FileSystem, work: &Work) -> usize {
    let at = &path(&work.path);
    match work.verb {
        "ls" => block_on(fs.read_dir(at, &Default::default())).unwrap().entries.len(),
        "tree" => block_on(fs.tree(at, &Default::default())).unwrap().entries.len(),
        "glob" => block_on(fs.glob(at, work.pattern, &Default::default())).unwrap().entries.len(),
        "grep" => block_on(fs.grep(at, work.pattern, &Default::default())).unwrap().matches.len(),
        _ => block_on(fs.read(at)).unwrap().len(),
    }
}

fn over_http(server: &Server, work: &Work) {
    let (route, pattern) = match work.verb {
        "ls" => ("list", String::new()),
        "cat" => ("file", String::new()),
        "tree" => ("tree", String::new()),
        search => (search, format!("&pattern={}", work.pattern)),
    };
    let target = format!("/v1/{route}?path={}{pattern}", work.path);
    let reply = Client::connect(server.files.unwrap()).request("GET", &target, &[]);
    assert!(reply.status == 200 && reply.body.len() >= work.found, "{}", reply.text());
}

/// Into a pipe, as grep stops early for `/dev/null`.
fn run_quietly(command: &mut Command) {
    assert!(command.stderr(Stdio::inherit()).output().unwrap().status.success());
}
