//! Random changes, and random reads that are checked against the model.

use std::cell::RefCell;

use ragfs_fs::{Bytes, FileSystem, FsPath, Listing, Result, Search, WriteMode};

use super::model::Model;
use super::tree::UNVOUCHED;

const DIRS: [&str; 4] = ["/", "/a", "/b", "/a/b"];

#[derive(Debug)]
pub(super) enum Change {
    Write(FsPath, Bytes, WriteMode),
    Truncate(FsPath),
    Create(FsPath),
    Mkdir(FsPath),
    Remove(FsPath),
    RemoveAll(FsPath),
    Rename(FsPath, FsPath),
}

impl Change {
    pub async fn apply(&self, fs: &dyn FileSystem) -> Result<()> {
        match self {
            Self::Write(file, bytes, mode) => {
                fs.write_with(file, bytes.clone().into(), *mode).await
            }
            Self::Truncate(file) => fs.truncate(file, 4).await,
            Self::Create(file) => fs.create(file).await,
            Self::Mkdir(dir) => fs.mkdir(dir).await,
            Self::Remove(path) => fs.remove(path).await,
            Self::RemoveAll(dir) => fs.remove_all(dir).await,
            Self::Rename(from, to) => fs.rename(from, to).await,
        }
    }
}

pub(super) struct Workload {
    pub model: Model,
    /// With few, calls for one path often overlap.
    dirs: &'static [&'static str],
    rng: RefCell<fastrand::Rng>,
}

impl Workload {
    /// One file in eight is larger.
    pub const USUAL_FILE_BYTES: u64 = 30;

    pub fn new(seed: u64, is_local: bool) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let dirs = if rng.bool() { &DIRS } else { &DIRS[..rng.usize(1..=2)] };
        Self { model: Model::new(is_local), dirs, rng: rng.into() }
    }

    pub fn draw_change(&self) -> Change {
        let (file, dir) = (self.file(), self.dir());
        let content = self.below(1 << 30).to_string().repeat(self.pick([1, 1, 1, 1, 1, 1, 1, 5]));
        let content = if self.below(8) == 0 { UNVOUCHED.to_owned() + &content } else { content };
        match self.below(20) {
            0..7 => Change::Write(file, content.into(), WriteMode::Replace),
            7 => Change::Write(file, content.into(), WriteMode::Append),
            8 => Change::Write(file, "x".into(), WriteMode::At(3)),
            9 => Change::Truncate(file),
            10 => Change::Create(file),
            11 => Change::Remove(self.pick([file, dir])),
            12 => Change::RemoveAll(dir),
            13 => Change::Rename(file, self.file()),
            14 => Change::Rename(dir, self.dir()),
            _ => Change::Mkdir(dir),
        }
    }

    /// Returns the call, the path, and the state of the backend that gave the last answer.
    pub async fn read(&self, process: usize, fs: &dyn FileSystem) -> (&'static str, FsPath, usize) {
        let (model, file, dir) = (&self.model, self.file(), self.dir());
        let duty = model.begin_read(process);
        // On a local disk only the sizes and times in a listing may lag.
        let of_files = if fs.backend().is_local { duty.to_know_all() } else { duty };
        let check_read = |file: &FsPath, got| model.check(of_files, &got, |tree| tree.read(file));
        let check_list = |dir: &FsPath, got| {
            model.check(of_files, &names(&got), |tree| names(&tree.list(dir)));
            model.check(duty, &got, |tree| tree.list(dir))
        };
        let mut state = 0;
        match self.below(10) {
            0..4 => ("read", file.clone(), check_read(&file, fs.read(&file).await)),
            4 | 5 => ("list", dir.clone(), check_list(&dir, fs.list(&dir).await)),
            6 | 7 => {
                let path = self.pick([file, dir]);
                let state = model.check(of_files, &fs.stat(&path).await, |tree| tree.stat(&path));
                ("stat", path, state)
            }
            8 => {
                let dirs = [file, self.dir(), dir.clone()];
                for (dir, got) in dirs.iter().zip(fs.list_many(&dirs).await) {
                    state = check_list(dir, got);
                }
                ("list_many", dir, state)
            }
            _ => {
                let files = [dir, self.file(), self.file(), file.clone()];
                for (file, opened) in files.iter().zip(fs.open_many(&files).await) {
                    state = check_read(file, async { opened?.body.collect().await }.await);
                }
                ("open_many", file, state)
            }
        }
    }

    /// With nothing under way or unheard of, each search has one right answer.
    pub async fn compare_searches(&self, fs: &dyn FileSystem) {
        let search = async |fs: &dyn FileSystem| {
            let root = FsPath::root();
            let tree = fs.tree(&root, &Default::default()).await;
            let glob = fs.glob(&root, "**/x", &Default::default()).await;
            (tree, glob, fs.grep(&root, "[1-5]$", &Default::default()).await)
        };
        assert_eq!(search(fs).await, search(&*self.model.backend).await, "a search differs");
    }

    pub fn below(&self, bound: u64) -> u64 {
        self.rng.borrow_mut().u64(..bound)
    }

    pub fn pick<T, const N: usize>(&self, choices: [T; N]) -> T {
        self.rng.borrow_mut().choice(choices).expect("there is a choice")
    }

    fn dir(&self) -> FsPath {
        FsPath::new(self.dirs[self.below(self.dirs.len() as u64) as usize]).expect("it is a path")
    }

    fn file(&self) -> FsPath {
        self.dir().join(self.pick(["x", "y"])).expect("it is a name")
    }
}

fn names(listing: &Result<Listing>) -> Result<Vec<String>> {
    Ok(listing.clone()?.entries.into_iter().map(|entry| entry.name).collect())
}
