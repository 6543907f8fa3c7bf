//! The filesystem's methods.

#![expect(clippy::too_many_arguments, reason = "they are Python's keyword arguments")]

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Take};

use futures_util::{StreamExt, TryStreamExt, stream};
use pyo3::prelude::*;
use ragfs_fs::{
    Body, ByteRange, Bytes, ErrorKind, FsPath, GlobOptions, GrepOptions, ListOptions, Search,
    TreeOptions, WriteMode,
};
use ragfs_host::unblock;

use crate::arguments::{Data, LocalPath, Path, word};
use crate::connection::{Connection, Length};
use crate::errors::{of_file, os_error};
use crate::results::{Content, Entry, Match};
use crate::waiting::NONE;

/// A method's result, or a coroutine for it.
type Reply = PyResult<Py<PyAny>>;

/// What `FileSystem` and `AsyncFileSystem` share.
#[pyclass(frozen, subclass, weakref, module = "ragfs._native")]
pub struct BaseFileSystem(pub Connection);

#[pymethods]
impl BaseFileSystem {
    /// A file's content, or up to `size` bytes from `offset`. Only whole files are cached.
    ///
    /// With an `Entry.version`, it raises OSError (ESTALE) if the file has another now.
    #[pyo3(signature = (path, offset=0, size=None, *, version=None))]
    fn read(
        &self,
        py: Python,
        path: Path,
        offset: u64,
        size: Option<i64>,
        version: Option<String>,
    ) -> Reply {
        // As for a file object, -1 is all of it.
        let size = size.and_then(|size| size.try_into().ok());
        self.0.run(py, Length::Short, path, move |fs, path| async move {
            let range = ByteRange::From { offset, len: size };
            let file = fs.open(&path, range).await?;
            if version.is_some() && version != file.metadata.validator.map(|it| it.to_string()) {
                return Ok(Checked(Err(os_error(
                    libc::ESTALE,
                    format_args!("{:?} has changed", path.as_str()),
                ))));
            }
            Ok(Checked(Ok(Content(file.read(&path, range).await?))))
        })
    }

    /// A file's `Entry`, and its content unless that is large.
    fn _open(&self, py: Python, path: Path) -> Reply {
        self.0.run(py, Length::Short, path, |fs, path| async move {
            let file = fs.open(&path, ByteRange::ALL).await?;
            let content =
                if let Body::Whole(bytes) = file.body { Some(Content(bytes)) } else { None };
            Ok((Entry::of(path, file.metadata), content))
        })
    }

    /// Replaces a file's content atomically, or writes over it from `offset`. It makes the file,
    /// but not its directory.
    #[pyo3(signature = (path, data, offset=None))]
    fn write(&self, py: Python, path: Path, data: Data, offset: Option<u64>) -> Reply {
        self.write_with(
            py,
            path,
            data.share().into(),
            offset.map_or(WriteMode::Replace, WriteMode::At),
        )
    }

    /// Writes after a file's content, or makes the file.
    fn append(&self, py: Python, path: Path, data: Data) -> Reply {
        self.write_with(py, path, data.share().into(), WriteMode::Append)
    }

    /// Like `write` or `append`, from a regular file of this machine, which may be larger than memory.
    #[pyo3(signature = (source, path, *, append=false))]
    fn upload(&self, py: Python, source: LocalPath, path: Path, append: bool) -> Reply {
        let open = || match source.0.metadata()? {
            // No further than its present end, as it may be the very file that grows.
            found if found.is_file() => Ok(File::open(&source.0)?.take(found.len())),
            found if found.is_dir() => Err(io::Error::from_raw_os_error(libc::EISDIR)),
            _ => Err(io::Error::from_raw_os_error(libc::ESPIPE)),
        };
        let source = py.detach(open).map_err(|error| of_file(&source.0, error))?;
        let body = pieces_of(source, path.0.clone());
        self.write_with(py, path, body, if append { WriteMode::Append } else { WriteMode::Replace })
    }

    /// Makes an empty file, where there is nothing yet.
    fn create(&self, py: Python, path: Path) -> Reply {
        self.0.run(py, Length::Short, path, |fs, path| async move {
            fs.create(&path).await.map(|()| NONE)
        })
    }

    /// Cuts a file to `size`, or extends it with zeros.
    fn truncate(&self, py: Python, path: Path, size: u64) -> Reply {
        self.0.run(py, Length::Short, path, move |fs, path| async move {
            fs.truncate(&path, size).await.map(|()| NONE)
        })
    }

    /// Sets the permission bits.
    fn chmod(&self, py: Python, path: Path, mode: u32) -> Reply {
        self.0.run(py, Length::Short, path, move |fs, path| async move {
            fs.chmod(&path, mode).await.map(|()| NONE)
        })
    }

    /// Makes a directory. With `parents` it makes those above it too, and takes one that exists.
    #[pyo3(signature = (path, *, parents=false))]
    fn mkdir(&self, py: Python, path: Path, parents: bool) -> Reply {
        self.0.run(py, Length::Short, path, move |fs, path| async move {
            if parents { fs.mkdir_all(&path) } else { fs.mkdir(&path) }.await.map(|()| NONE)
        })
    }

    /// Removes a file or an empty directory, or with `recursive` a directory and all in it.
    #[pyo3(signature = (path, *, recursive=false))]
    fn remove(&self, py: Python, path: Path, recursive: bool) -> Reply {
        self.0.run(py, Length::Short, path, move |fs, path| async move {
            if recursive { fs.remove_all(&path) } else { fs.remove(&path) }.await.map(|()| NONE)
        })
    }

    /// Moves a file or directory. It replaces a file, or an empty directory.
    fn rename(&self, py: Python, path: Path, to: Path) -> Reply {
        self.0.run(py, Length::Short, path, |fs, path| async move {
            fs.rename(&path, &to.0).await.map(|()| NONE)
        })
    }

    /// Describes a file or directory.
    fn stat(&self, py: Python, path: Path) -> Reply {
        self.0.run(py, Length::Short, path, |fs, path| async move {
            let metadata = fs.stat(&path).await?;
            Ok(Entry::of(path, metadata))
        })
    }

    /// Whether there is a file or directory.
    fn exists(&self, py: Python, path: Path) -> Reply {
        self.0.run(py, Length::Short, path, |fs, path| async move { fs.exists(&path).await })
    }

    /// A directory's entries: directories first, then by name, ignoring case.
    #[pyo3(signature = (path=Path::root(), *, offset=0, limit=None, sort_by="name", sort_order="asc"))]
    fn ls(
        &self,
        py: Python,
        path: Path,
        offset: usize,
        limit: Option<usize>,
        sort_by: &str,
        sort_order: &str,
    ) -> Reply {
        let options =
            ListOptions { offset, limit, sort_by: word(sort_by)?, sort_order: word(sort_order)? };
        self.0.run(py, Length::Long, path, |fs, path| async move {
            fs.read_dir(&path, &options).await.map(Entry::all)
        })
    }

    /// All that is under a directory, in `ls` order, each directory followed by its content.
    #[pyo3(signature = (
        path=Path::root(), *, show_hidden=false, node_limit=None, level_limit=None, offset=0,
        sort_by="name", sort_order="asc", directories_only=false
    ))]
    fn tree(
        &self,
        py: Python,
        path: Path,
        show_hidden: bool,
        node_limit: Option<usize>,
        level_limit: Option<usize>,
        offset: usize,
        sort_by: &str,
        sort_order: &str,
        directories_only: bool,
    ) -> Reply {
        let (sort_by, sort_order) = (word(sort_by)?, word(sort_order)?);
        let options = TreeOptions {
            show_hidden,
            node_limit,
            level_limit,
            offset,
            sort_by,
            sort_order,
            directories_only,
        };
        self.0.run(py, Length::Long, path, |fs, path| async move {
            fs.tree(&path, &options).await.map(Entry::all)
        })
    }

    /// The entries whose path from `path` matches. For the next page, give the last as `after`.
    #[pyo3(signature = (path, pattern, *, show_hidden=false, level_limit=None, page_size=None, after=None))]
    fn glob(
        &self,
        py: Python,
        path: Path,
        pattern: String,
        show_hidden: bool,
        level_limit: Option<usize>,
        page_size: Option<usize>,
        after: Option<Path>,
    ) -> Reply {
        let continuation_token = after.map(|last| last.0.to_string());
        let options = GlobOptions { show_hidden, page_size, level_limit, continuation_token };
        self.0.run(py, Length::Long, path, |fs, path| async move {
            fs.glob(&path, &pattern, &options).await.map(Entry::all)
        })
    }

    /// The lines that match a regular expression, in a file or under a directory.
    #[pyo3(signature = (
        path, pattern, *, recursive=true, case_insensitive=false, node_limit=None,
        exclude_path=None, level_limit=None, before_context=0, after_context=0
    ))]
    fn grep(
        &self,
        py: Python,
        path: Path,
        pattern: String,
        recursive: bool,
        case_insensitive: bool,
        node_limit: Option<usize>,
        exclude_path: Option<Path>,
        level_limit: Option<usize>,
        before_context: usize,
        after_context: usize,
    ) -> Reply {
        let exclude_path = exclude_path.map(|path| path.0.to_string());
        let options = GrepOptions {
            recursive,
            case_insensitive,
            node_limit,
            exclude_path,
            level_limit,
            before_context,
            after_context,
        };
        self.0.run(py, Length::Long, path, |fs, path| async move {
            let found = fs.grep(&path, &pattern, &options).await?;
            Ok(found.matches.into_iter().map(Match::from).collect::<Vec<_>>())
        })
    }

    /// Fetches a subtree into the cache, and counts its directories, files, bytes and skipped files.
    #[pyo3(signature = (path=Path::root()))]
    fn warm(&self, py: Python, path: Path) -> Reply {
        let max_file_size = self.0.opened(py)?.max_file_size;
        self.0.run(py, Length::Long, path, move |fs, path| async move {
            let ragfs_fs::Warmed { directories, files, bytes, skipped } =
                fs.warm(&path, max_file_size, |_| {}).await?;
            Ok(BTreeMap::from([
                ("directories", directories),
                ("files", files),
                ("bytes", bytes),
                ("skipped", skipped),
            ]))
        })
    }

    /// The cache's counters, such as `hits` and `misses`. There are none with the cache off.
    fn metrics(&self, py: Python) -> PyResult<BTreeMap<&'static str, u64>> {
        let opened = self.0.opened(py)?;
        let counters = opened.mount.cache.iter().flat_map(|cache| cache.metrics().counters());
        Ok(counters.map(|(name, _, count)| (name, count)).collect())
    }

    /// Closes the cache. A `Store` that it was given stays open.
    pub fn close(&self, py: Python) -> Reply {
        self.0.mode.run(py, self.0.closing())
    }

    fn __repr__(this: &Bound<Self>) -> PyResult<String> {
        Ok(format!("<ragfs.{} {}>", this.get_type().name()?, this.get().0.description))
    }
}

impl BaseFileSystem {
    fn write_with(&self, py: Python, path: Path, body: Body, mode: WriteMode) -> Reply {
        self.0.run(py, Length::Short, path, move |fs, path| async move {
            fs.write_with(&path, body, mode).await.map(|()| NONE)
        })
    }
}

fn pieces_of(source: Take<File>, target: FsPath) -> Body {
    const PIECE: usize = 1 << 20;
    let next = |mut source: Take<File>| async {
        unblock(move || {
            let mut piece = Vec::with_capacity(PIECE);
            let len = source.by_ref().take(PIECE as u64).read_to_end(&mut piece)?;
            Ok((len > 0).then(|| (Bytes::from(piece), source)))
        })
        .await
    };
    let failed = move |error: io::Error| {
        ErrorKind::Backend.because(&target, format_args!("cannot read the source: {error}"))
    };
    Body::Stream(stream::try_unfold(source, next).map_err(failed).boxed())
}

/// Content, or an exception that is none of the filesystem's errors.
struct Checked(PyResult<Content>);

impl<'py> IntoPyObject<'py> for Checked {
    type Target = pyo3::types::PyBytes;
    type Output = Bound<'py, Self::Target>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        self.0?.into_pyobject(py)
    }
}
