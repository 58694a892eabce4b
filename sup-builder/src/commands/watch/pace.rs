//! When the next sync starts.

use std::time::{Duration, Instant};

use sup_net::backoff::{Backoff, Jitter};

/// With its jitter, and a run's own time, it stays under a minute.
const LONGEST_PAUSE: Duration = Duration::from_secs(52);
const JITTER: Jitter = Jitter::EitherWay(0.1);
/// Doubles with each failure in a row.
const FIRST_RETRY: Duration = Duration::from_secs(1);

/// News so soon after a run belongs to the same burst.
const BURST_GAP: Duration = Duration::from_millis(250);
/// Before each run of a burst, in milliseconds after the one before. The last goes on for ever.
const GATHERING: [u64; 7] = [0, 0, 50, 100, 250, 500, 1000];

pub struct Pace {
    last_run: Instant,
    /// The share of `poll` that this pause lasts, so that nodes drift apart.
    spread: f64,
    has_source_failed: bool,
    failures: usize,
    retry_at: Option<Instant>,
    /// The runs so far in this burst.
    burst: usize,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            last_run: Instant::now(),
            spread: 1.0,
            has_source_failed: false,
            failures: 0,
            retry_at: None,
            burst: 0,
        }
    }
}

impl Pace {
    /// It has published, or failed to. Its targets may still be at work.
    pub fn note_run(&mut self, has_source_failed: bool, now: Instant) {
        (self.last_run, self.has_source_failed) = (now, has_source_failed);
        self.spread = jittered(Duration::from_secs(1), 0).as_secs_f64();
        self.retry_at = None;
    }

    pub fn note_ending(&mut self, has_failed: bool, now: Instant) {
        if has_failed {
            self.retry_at = Some(now + jittered(FIRST_RETRY, self.failures));
            self.failures += 1;
        } else if self.retry_at.is_none() {
            // Otherwise it may only have left the failing target to the run before.
            self.failures = 0;
        }
    }

    /// Without news. `poll` is given where none would come, or a target cannot wait a minute.
    pub fn due(&self, poll: Option<Duration>) -> Instant {
        let poll = poll.filter(|_| !self.has_source_failed);
        let pause = poll.map_or(LONGEST_PAUSE, |it| it.min(LONGEST_PAUSE));
        let due = self.last_run + pause.mul_f64(self.spread);
        self.retry_at.map_or(due, |it| it.min(due))
    }

    /// Gives when the sync for it is to start.
    pub fn note_news(&mut self, now: Instant) -> Instant {
        self.burst = match now < self.last_run + BURST_GAP {
            true => (self.burst + 1).min(GATHERING.len() - 1),
            false => 0,
        };
        self.last_run + Duration::from_millis(GATHERING[self.burst])
    }
}

fn jittered(first: Duration, doublings: usize) -> Duration {
    Backoff::doubling(first, LONGEST_PAUSE, JITTER).after(doublings)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MILLISECOND: Duration = Duration::from_millis(1);

    fn pause(pace: &Pace, poll: Option<u64>) -> f64 {
        (pace.due(poll.map(Duration::from_secs)) - pace.last_run).as_secs_f64()
    }

    #[test]
    fn a_stream_settles_at_a_run_a_second_and_a_lone_change_after_it_waits_for_nothing() {
        let (mut pace, began) = (Pace::default(), Instant::now());
        let (mut now, mut runs) = (began, 0);
        while now - began < Duration::from_secs(60) {
            pace.note_run(false, now);
            let start = pace.note_news(now + MILLISECOND).max(now + MILLISECOND);
            assert!(start - now <= Duration::from_secs(1));
            (now, runs) = (start, runs + 1);
        }
        assert!((60..70).contains(&runs), "{runs}");
        pace.note_run(false, now);
        assert!(pace.note_news(now + BURST_GAP) <= now);
    }

    #[test]
    fn failures_back_off_to_under_a_minute_but_a_target_s_do_not_slow_the_poll() {
        let (mut pace, now) = (Pace::default(), Instant::now());
        for expected in [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 52.0, 52.0] {
            pace.note_run(true, now);
            pace.note_ending(true, now);
            assert!((0.89..1.11).contains(&(pause(&pace, Some(5)) / expected)));
        }
        pace.note_run(false, now);
        pace.note_ending(true, now);
        assert!(pause(&pace, Some(5)) < 5.6);
        pace.note_run(false, now);
        pace.note_ending(false, now);
        for poll in [None, Some(3600)] {
            assert!((45.0..58.0).contains(&pause(&pace, poll)));
        }
    }
}
