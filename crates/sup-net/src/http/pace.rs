//! Keeps requests within a server's quota for a minute.

use std::collections::VecDeque;
use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// A second longer, since requests do not all take the same time to arrive.
const MINUTE: Duration = Duration::from_secs(61);

/// A minute's worth go at once, so a small directory never waits.
pub struct Pace {
    per_minute: usize,
    /// When the latest requests were, or will be, sent.
    turns: Mutex<VecDeque<Instant>>,
}

impl Pace {
    pub fn new(per_minute: NonZeroU32) -> Self {
        Self {
            per_minute: per_minute.get() as usize,
            turns: Mutex::default(),
        }
    }

    /// How long so many requests must wait in all, at the least.
    pub fn time_for(&self, requests: usize) -> Duration {
        let minutes = requests.saturating_sub(1) / self.per_minute;
        MINUTE.saturating_mul(minutes.try_into().unwrap_or(u32::MAX))
    }

    pub(super) async fn wait(&self) {
        let now = Instant::now();
        let turn = self.take_turn(now);
        if turn > now {
            tokio::time::sleep_until(turn.into()).await;
        }
    }

    fn take_turn(&self, now: Instant) -> Instant {
        let mut turns = self.turns.lock().unwrap_or_else(PoisonError::into_inner);
        while turns.front().is_some_and(|&it| it + MINUTE <= now) {
            turns.pop_front();
        }
        let is_full = turns.len() >= self.per_minute;
        let oldest = is_full.then(|| turns.pop_front()).flatten();
        let turn = oldest.map_or(now, |it| it + MINUTE);
        turns.push_back(turn);
        turn
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_waits_only_while_the_last_minute_is_full() {
        let (pace, start) = (Pace::new(NonZeroU32::new(2).unwrap()), Instant::now());
        let turns = [0, 10, 20, 20, 20, 500, 500, 500]
            .map(|asked| (pace.take_turn(start + Duration::from_secs(asked)) - start).as_secs());
        assert_eq!(turns, [0, 10, 61, 71, 122, 500, 500, 561]);
        let waits = [0, 2, 3, 5].map(|requests| pace.time_for(requests).as_secs());
        assert_eq!(waits, [0, 0, 61, 122]);
    }
}
