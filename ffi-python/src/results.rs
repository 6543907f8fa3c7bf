//! What Python gets back. A field becomes a Python object only when it is read.

use bytes::Bytes;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use ragfs_fs::{ContextLine, FsPath, Metadata};

/// More than this is copied without the GIL.
pub const MAX_COPY_WITH_GIL: usize = 1 << 20;

/// What becomes `bytes`.
pub struct Content(pub Bytes);

impl<'py> IntoPyObject<'py> for Content {
    type Target = PyBytes;
    type Output = Bound<'py, PyBytes>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let Self(content) = self;
        if content.len() <= MAX_COPY_WITH_GIL {
            return Ok(PyBytes::new(py, &content));
        }
        PyBytes::new_with(py, content.len(), |room| {
            py.detach(move || room.copy_from_slice(&content));
            Ok(())
        })
    }
}

/// Declares a class of plain fields that compares, hashes, prints and pickles by them.
macro_rules! record {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)+ } $($methods:tt)*) => {
        $(#[$doc])*
        #[pyclass(frozen, get_all, eq, hash, module = "ragfs")]
        #[derive(Hash, PartialEq)]
        pub struct $name { $($(#[$field_doc])* pub $field: $type,)+ }

        #[pymethods]
        impl $name {
            #[new]
            #[allow(clippy::too_many_arguments, reason = "one for each field")]
            fn new($($field: $type),+) -> Self {
                Self { $($field),+ }
            }

            fn __getnewargs__(&self) -> ($($type,)+) {
                ($(Clone::clone(&self.$field),)+)
            }

            fn __repr__(this: &Bound<Self>) -> PyResult<String> {
                let field = |name| Ok(format!("{name}={}", this.getattr(name)?.repr()?));
                let fields: PyResult<Vec<_>> = [$(stringify!($field)),+].into_iter().map(field).collect();
                Ok(format!("{}({})", stringify!($name), fields?.join(", ")))
            }

            $($methods)*
        }
    };
}

record! {
    /// A file or directory. Any method takes it in place of a path.
    Entry {
        /// From the root.
        path: String,
        /// From the directory that was asked for.
        rel_path: String,
        /// Whether it is a directory.
        is_dir: bool,
        /// A file's length. That of a directory is 0.
        size: u64,
        /// The permission bits.
        mode: u32,
        /// The last change, in whole seconds since the Unix epoch.
        modified: i64,
        /// Whether a listing found it to be a symbolic link to what the other fields describe.
        is_link: bool,
        /// Names this version of its content, if the backend vouches for one.
        version: Option<String>,
    }

    /// The last segment of its path.
    #[getter]
    fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

record! {
    /// A line that `grep` found.
    Match {
        /// The file, from the root.
        path: String,
        /// The file, from the path that was asked for.
        rel_path: String,
        /// The line's number, from 1.
        line: u64,
        /// The line, without its ending.
        content: String,
        /// The number and text of each line before it.
        before_context: Vec<(u64, String)>,
        /// The same after it.
        after_context: Vec<(u64, String)>,
    }
}

impl Entry {
    pub fn of(path: FsPath, metadata: Metadata) -> Self {
        ragfs_fs::Entry { path, rel_path: ".".into(), metadata, is_link: false }.into()
    }

    pub fn all(found: ragfs_fs::Entries) -> Vec<Self> {
        found.entries.into_iter().map(Self::from).collect()
    }
}

impl From<ragfs_fs::Entry> for Entry {
    fn from(ragfs_fs::Entry { path, rel_path, metadata, is_link }: ragfs_fs::Entry) -> Self {
        let Metadata { size, mode, modified, is_dir, validator } = metadata;
        let version = validator.map(|validator| validator.to_string());
        Self {
            path: path.as_str().into(),
            rel_path,
            is_dir,
            size,
            mode,
            modified,
            is_link,
            version,
        }
    }
}

impl From<ragfs_fs::Match> for Match {
    fn from(found: ragfs_fs::Match) -> Self {
        let pairs =
            |lines: Vec<ContextLine>| lines.into_iter().map(|it| (it.line, it.content)).collect();
        Self {
            path: found.path.as_str().into(),
            rel_path: found.file,
            line: found.line,
            content: found.content,
            before_context: pairs(found.before_context),
            after_context: pairs(found.after_context),
        }
    }
}
