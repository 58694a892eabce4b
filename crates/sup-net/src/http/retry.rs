//! Which faults are tried again, and after how long.

use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use serde_json::Value;
use sup_config::{ConfigError, Section};

use super::error::{Fault, may_pass};

const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub struct RetryPolicy {
    retries: u32,
    first_delay: Duration,
}

impl RetryPolicy {
    pub fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        Ok(Self {
            retries: section.get_or("retries", 4)?,
            first_delay: section.get_or("retry_delay", "500ms")?,
        })
    }

    /// `None` means to give up.
    pub fn wait_after(&self, attempts: u32, fault: &Fault) -> Option<Duration> {
        if attempts > self.retries {
            return None;
        }
        let asked = match fault {
            Fault::Unreachable(_) | Fault::Silent(_) | Fault::Cut(_) => None,
            Fault::Refused {
                status,
                retry_after,
                ..
            } if fault.is_rate_limit() || may_pass(*status) => *retry_after,
            _ => return None,
        };
        let asked = asked.unwrap_or_default().min(LONGEST_RETRY_AFTER);
        Some(self.backoff(attempts).max(asked))
    }

    /// Doubles, with up to a quarter more so that nodes that failed together do not return together.
    fn backoff(&self, attempts: u32) -> Duration {
        let factor = 2_u32.saturating_pow(attempts.saturating_sub(1));
        let longest = LONGEST_BACKOFF.max(self.first_delay);
        let doubled = self.first_delay.saturating_mul(factor).min(longest);
        doubled.mul_f64(1.0 + fastrand::f64() / 4.0).min(longest)
    }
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

    fn wait(attempts: u32, status: u16, retry_after: &str) -> Option<u64> {
        let fault = Fault::Refused {
            status: StatusCode::from_u16(status).unwrap(),
            reason: None,
            credential: None,
            is_rate_limit: status == 429,
            retry_after: parse_retry_after(retry_after),
        };
        Some(POLICY.wait_after(attempts, &fault)?.as_secs())
    }

    #[test]
    fn the_backoff_doubles_up_to_its_cap_and_then_gives_up() {
        let waits = [1, 2, 3, 100, 101].map(|attempts| wait(attempts, 503, ""));
        assert_eq!(waits, [Some(1), Some(2), Some(4), Some(30), None]);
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
