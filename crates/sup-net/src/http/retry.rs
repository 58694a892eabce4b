//! Which faults are tried again, and after how long.

use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use serde_json::Value;

use super::error::{Fault, may_pass};
use crate::backoff::{Backoff, Jitter};

const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const JITTER: Jitter = Jitter::Later(0.25);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
/// From a second on, these take a minute and a half, by when a quota for a minute is free again.
const QUOTA_RETRIES: u32 = 7;

#[derive(Clone, Copy)]
pub struct RetryPolicy {
    pub retries: u32,
    first_delay: Duration,
}

impl RetryPolicy {
    pub fn new(retries: u32, first_delay: Duration) -> Self {
        Self {
            retries,
            first_delay,
        }
    }

    /// Waits of 1, 2, 4 … seconds by default, as Google asks.
    pub fn outlasting_a_quota(self) -> Self {
        Self::new(QUOTA_RETRIES, self.first_delay.saturating_mul(2))
    }

    pub fn backoff(&self) -> Backoff {
        Backoff::doubling(self.first_delay, LONGEST_BACKOFF, JITTER).at_most(self.retries)
    }
}

/// `delay`, or longer if the server asks for that. `None` if the fault will not pass.
pub fn wait_after(fault: &Fault, delay: Duration) -> Option<Duration> {
    let asked = match fault {
        Fault::Unreachable(_) | Fault::Silent(_) | Fault::Cut(_) => None,
        Fault::Refused {
            status,
            retry_after,
            ..
        } if fault.is_rate_limit() || may_pass(*status) => *retry_after,
        _ => return None,
    };
    Some(delay.max(asked.unwrap_or_default().min(LONGEST_RETRY_AFTER)))
}

/// Google also says so with 403, and a reason in the body.
pub fn is_rate_limit(status: StatusCode, body: &[u8]) -> bool {
    const REASONS: [&str; 3] = [
        "rateLimitExceeded",
        "userRateLimitExceeded",
        "quotaExceeded",
    ];
    if status != StatusCode::FORBIDDEN {
        return status == StatusCode::TOO_MANY_REQUESTS;
    }
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let mut errors = body["error"]["errors"].as_array().into_iter().flatten();
    errors.any(|error| REASONS.iter().any(|reason| error["reason"] == *reason))
}

/// Seconds, or a date.
pub fn parse_retry_after(text: &str) -> Option<Duration> {
    if let Ok(seconds) = text.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = httpdate::parse_http_date(text).ok()?;
    date.duration_since(SystemTime::now()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const POLICY: RetryPolicy = RetryPolicy {
        retries: 100,
        first_delay: Duration::from_secs(1),
    };

    fn wait(attempts: usize, status: u16, retry_after: &str) -> Option<u64> {
        let fault = Fault::Refused {
            status: StatusCode::from_u16(status).unwrap(),
            reason: None,
            credential: None,
            is_rate_limit: status == 429,
            retry_after: parse_retry_after(retry_after),
        };
        let delay = POLICY.backoff().delays().nth(attempts - 1)?;
        Some(wait_after(&fault, delay)?.as_secs())
    }

    #[test]
    fn the_backoff_doubles_up_to_its_cap_and_then_gives_up() {
        let waits = [1, 2, 3, 100, 101].map(|attempts| wait(attempts, 503, ""));
        assert_eq!(waits, [Some(1), Some(2), Some(4), Some(30), None]);
    }

    #[test]
    fn the_retries_for_a_quota_outlast_its_minute() {
        let policy = RetryPolicy::new(4, Duration::from_millis(500)).outlasting_a_quota();
        let waits = Vec::from_iter(policy.backoff().delays());
        assert_eq!(waits[0].as_secs(), 1);
        assert!(waits.iter().sum::<Duration>() > Duration::from_secs(90));
    }

    #[test]
    fn retry_after_is_followed_up_to_its_cap() {
        assert_eq!(wait(1, 429, "7"), Some(7));
        assert_eq!(wait(1, 429, "18446744073709551615"), Some(60));
        assert_eq!(wait(1, 429, "Fri, 31 Dec 9999 23:59:59 GMT"), Some(60));
        assert_eq!(wait(1, 429, "Sun, 06 Nov 1994 08:49:37 GMT"), Some(1));
    }

    #[test]
    fn a_refusal_that_will_not_pass_is_not_tried_again() {
        assert_eq!(
            [400, 401, 404, 501].map(|code| wait(1, code, "1")),
            [None; 4]
        );
    }
}
