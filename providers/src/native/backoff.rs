//! Attempts whose failure has a lasting cost.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

const FIRST_REST: Duration = Duration::from_secs(2);

/// The rest after a failure grows without limit, so that there are never more than a dozen or so.
#[derive(Default)]
pub struct Backoff<E>(Mutex<Option<Failure<E>>>);

struct Failure<E> {
    error: E,
    at: Instant,
    rest: Duration,
}

impl<E: Copy> Backoff<E> {
    /// Runs `attempt`, or repeats the last error if it is too soon.
    pub fn attempt<T>(&self, attempt: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let mut last = self.0.lock();
        if let Some(failure) = last.as_ref().filter(|failure| failure.at.elapsed() < failure.rest) {
            return Err(failure.error);
        }
        let rest = last.as_ref().map_or(FIRST_REST, |failure| failure.rest * 4);
        attempt().inspect_err(|&error| *last = Some(Failure { error, at: Instant::now(), rest }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_fails_is_tried_ever_more_rarely() {
        let backoff = Backoff::default();
        for seconds in [2, 8, 32] {
            assert_eq!(backoff.attempt(|| Err::<(), _>(seconds)), Err(seconds));
            assert_eq!(backoff.attempt(|| Ok(())), Err(seconds));
            let mut last = backoff.0.lock();
            let failure = last.as_mut().unwrap();
            assert_eq!(failure.rest.as_secs(), seconds);
            failure.at -= failure.rest;
        }
        assert_eq!(backoff.attempt(|| Ok(())), Ok(()));
    }
}
