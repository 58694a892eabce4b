//! When a run is due: at once after a lone change to a user, and once for a burst. Any other change
//! may begin a burst, as where a provider empties a group and then fills it again.

use std::sync::mpsc::{Receiver, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Changes that follow each other sooner are a burst. It ends with so long a silence.
const SILENCE: Duration = Duration::from_millis(200);
/// A burst that goes on gets a run after so long all the same.
const LONGEST_BURST: Duration = Duration::from_millis(750);

#[derive(Clone)]
pub struct Pushes {
    pace: Arc<Mutex<Pace>>,
    wake: SyncSender<()>,
}

#[derive(Default)]
struct Pace {
    last: Option<Instant>,
    is_burst: bool,
}

impl Pace {
    fn note(&mut self, now: Instant, may_stand_alone: bool) {
        self.is_burst = !may_stand_alone || self.last.is_some_and(|last| now < last + SILENCE);
        self.last = Some(now);
    }

    /// For a wait that `began` then.
    fn due(&self, began: Instant) -> Instant {
        let last = self.last.filter(|_| self.is_burst);
        last.map_or(began, |last| (last + SILENCE).min(began + LONGEST_BURST))
    }
}

impl Pushes {
    pub fn new(wake: SyncSender<()>) -> Self {
        let pace = Arc::default();
        Self { pace, wake }
    }

    fn pace(&self) -> MutexGuard<'_, Pace> {
        self.pace.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn note(&self, may_stand_alone: bool) {
        self.pace().note(Instant::now(), may_stand_alone);
        // A full channel means that a run is due anyway.
        _ = self.wake.try_send(());
    }

    /// Until a run is due. False if nothing has come on `woken`, the other end of `wake`, in time.
    pub fn wait(&self, woken: &Receiver<()>, patience: Option<Duration>) -> bool {
        if (woken.recv_timeout(patience.unwrap_or(Duration::MAX))).is_err() {
            return false;
        }
        let began = Instant::now();
        let left = || (self.pace().due(began)).checked_duration_since(Instant::now());
        while left().is_some_and(|left| woken.recv_timeout(left).is_ok()) {}
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_change_waits_for_nothing_and_a_burst_for_its_end() {
        let start = Instant::now();
        let at = |milliseconds| start + Duration::from_millis(milliseconds);
        for (changes, began, due) in [
            (&[][..], 0, 0),
            (&[0], 0, 0),
            (&[0, 10, 300], 500, 500),
            (&[0, 10], 50, 210),
            (&[0, 150, 300, 450, 600, 750], 50, 800),
        ] {
            let mut pace = Pace::default();
            changes.iter().for_each(|&it| pace.note(at(it), true));
            assert_eq!(pace.due(at(began)), at(due), "{changes:?}");
        }
        let mut after_a_group = Pace::default();
        after_a_group.note(at(0), false);
        assert_eq!(after_a_group.due(at(0)), at(200));
    }
}
