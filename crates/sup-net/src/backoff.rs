//! How long to wait before trying again. Every retry in SUP is one of these.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder, Retryable};

#[derive(Clone, Copy)]
pub struct Backoff {
    steps: ExponentialBuilder,
    longest: Duration,
    jitter: Jitter,
}

/// Keeps nodes that failed together from returning together. backon's own adds up to a whole delay.
#[derive(Clone, Copy)]
pub enum Jitter {
    None,
    /// Up to this share more, but never past the longest delay.
    Later(f64),
    /// Up to this share more or less.
    EitherWay(f64),
}

impl Backoff {
    pub fn constant(delay: Duration) -> Self {
        Self::doubling(delay, delay, Jitter::None)
    }

    /// From `first` up to `longest`, or to `first` if that is longer.
    pub fn doubling(first: Duration, longest: Duration, jitter: Jitter) -> Self {
        let longest = longest.max(first);
        let steps = ExponentialBuilder::new()
            .with_min_delay(first)
            .with_max_delay(longest)
            .without_max_times();
        Self {
            steps,
            longest,
            jitter,
        }
    }

    /// Gives up after so many further attempts.
    pub fn at_most(self, retries: u32) -> Self {
        let steps = self.steps.with_max_times(retries as usize);
        Self { steps, ..self }
    }

    /// One before each further attempt.
    pub fn delays(self) -> impl Iterator<Item = Duration> + Send + Sync + Unpin {
        (self.steps.build()).map(move |delay| self.spread(delay, fastrand::f64()))
    }

    /// The delay that has been doubled so often.
    pub fn after(self, doublings: usize) -> Duration {
        // Enough to take any first delay to the longest.
        const MOST: usize = 40;
        self.delays()
            .nth(doublings.min(MOST))
            .unwrap_or(self.longest)
    }

    /// Repeats `attempt` while its error `may_pass`. `announce` hears of each wait before it begins.
    pub async fn retry<T, E, F: Future<Output = Result<T, E>>>(
        self,
        attempt: impl FnMut() -> F,
        may_pass: impl FnMut(&E) -> bool,
        announce: impl FnMut(&E, Duration),
    ) -> Result<T, E> {
        let attempts = attempt.retry(self.delays());
        attempts.when(may_pass).notify(announce).await
    }

    /// `chance` is from 0 to 1.
    fn spread(&self, delay: Duration, chance: f64) -> Duration {
        let scaled = |factor| Duration::try_from_secs_f64(delay.as_secs_f64() * factor);
        match self.jitter {
            Jitter::None => Ok(delay),
            Jitter::Later(share) => scaled(1.0 + share * chance).map(|it| it.min(self.longest)),
            Jitter::EitherWay(share) => scaled(1.0 + share * (2.0 * chance - 1.0)),
        }
        .unwrap_or(delay)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn doubling(first: u64, longest: u64, jitter: Jitter) -> Backoff {
        Backoff::doubling(
            Duration::from_secs(first),
            Duration::from_secs(longest),
            jitter,
        )
    }

    fn seconds(backoff: Backoff) -> Vec<u64> {
        backoff.delays().map(|it| it.as_secs()).collect()
    }

    #[test]
    fn delays_double_up_to_the_longest_or_the_first() {
        let steady = |first, retries| doubling(first, 300, Jitter::None).at_most(retries);
        assert_eq!(seconds(steady(60, 5)), [60, 120, 240, 300, 300]);
        assert_eq!(seconds(steady(3600, 2)), [3600, 3600]);
        assert!(seconds(steady(60, 0)).is_empty());
    }

    #[test]
    fn a_constant_delay_is_exact_since_a_warning_quotes_it() {
        let delay = Duration::from_millis(1234);
        let delays = Vec::from_iter(Backoff::constant(delay).at_most(3).delays());
        assert_eq!(delays, [delay; 3]);
    }

    #[test]
    fn jitter_stays_within_its_share() {
        let range = |jitter, delay| {
            let (backoff, delay) = (doubling(1, 100, jitter), Duration::from_secs(delay));
            [0.0, 0.5, 1.0].map(|chance| backoff.spread(delay, chance).as_secs_f64().round())
        };
        assert_eq!(range(Jitter::Later(0.25), 40), [40.0, 45.0, 50.0]);
        assert_eq!(range(Jitter::Later(0.25), 100), [100.0; 3]);
        assert_eq!(range(Jitter::EitherWay(0.1), 100), [90.0, 100.0, 110.0]);
    }
}
