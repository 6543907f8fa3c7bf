//! What a run did, and how it failed if it did.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Arguments;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::AddAssign;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ragfs_core::Millis;

/// What one run did, or several together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// A hash of every answer that was given.
    pub digest: u64,
    /// How often each of the hard cases came up.
    pub coverage: BTreeMap<&'static str, u64>,
}

impl AddAssign for Report {
    fn add_assign(&mut self, other: Self) {
        self.digest = self.digest.rotate_left(1).wrapping_add(other.digest);
        for (case, times) in other.coverage {
            *self.coverage.entry(case).or_default() += times;
        }
    }
}

/// A broken promise.
#[derive(Debug)]
pub struct Failure {
    /// Which, and how.
    pub reason: String,
    /// Everything that led to it.
    pub steps: Vec<String>,
}

/// A run's notes while it goes on.
#[derive(Default)]
pub(crate) struct Record {
    digest: RefCell<DefaultHasher>,
    coverage: RefCell<BTreeMap<&'static str, u64>>,
    steps: Option<RefCell<Vec<String>>>,
}

impl Record {
    pub fn step(&self, time: Millis, what: Arguments) {
        if let Some(steps) = &self.steps {
            steps.borrow_mut().push(format!("{time:>7} ms  {what}"));
        }
    }

    pub fn digest(&self, answer: impl Hash) {
        answer.hash(&mut *self.digest.borrow_mut());
    }

    pub fn count(&self, case: &'static str, times: u64) {
        if times > 0 {
            *self.coverage.borrow_mut().entry(case).or_default() += times;
        }
    }
}

/// Records a run, for which a panic is a broken promise.
pub(crate) fn of(run: impl Fn(&Record)) -> Result<Report, Failure> {
    let attempt = |record: &Record| catch_unwind(AssertUnwindSafe(|| run(record)));
    let record = Record::default();
    let Err(panic) = attempt(&record) else {
        return Ok(Report {
            digest: record.digest.take().finish(),
            coverage: record.coverage.take(),
        });
    };
    let text = panic.downcast_ref::<&str>().map(|&text| text.to_owned());
    let reason = text.or_else(|| panic.downcast_ref::<String>().cloned()).unwrap_or_default();
    // Writing steps down is slow, so only a failure is run again for them.
    let record = Record { steps: Some(RefCell::default()), ..Record::default() };
    _ = attempt(&record);
    Err(Failure { reason, steps: record.steps.unwrap_or_default().take() })
}
