//! Lending `bytes` to threads that have no GIL.
//!
//! An object that is dropped there takes a lock of pyo3's, and a fork at that moment would leave
//! the child with it locked. So the last reference is always one that is dropped with the GIL.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use ragfs_host::Bytes;

/// Up to this, a copy is quick.
const MAX_COPIED: usize = 256 << 10;

#[derive(Clone)]
struct Loan(Arc<PyBackedBytes>);

impl AsRef<[u8]> for Loan {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Locked only with the GIL, and so never during a fork.
fn loans(_: Python) -> MutexGuard<'static, Vec<Loan>> {
    static LOANS: Mutex<Vec<Loan>> = Mutex::new(Vec::new());
    LOANS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn lend(bytes: &Bound<PyBytes>) -> Bytes {
    if bytes.as_bytes().len() <= MAX_COPIED {
        return Bytes::copy_from_slice(bytes.as_bytes());
    }
    let loan = Loan(Arc::new(bytes.clone().into()));
    loans(bytes.py()).push(loan.clone());
    Bytes::from_owner(loan)
}

/// Lets go of what no work needs any more.
pub fn take_back(py: Python) {
    // Dropped once the list is unlocked, as that can run Python code.
    let _returned =
        Vec::from_iter(loans(py).extract_if(.., |loan| Arc::strong_count(&loan.0) == 1));
}
