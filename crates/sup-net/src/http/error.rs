//! Why a request got no whole reply, and what to do about it.

use std::error::Error as StdError;
use std::time::Duration;
use std::{fmt, iter};

use humantime::format_duration;
use reqwest::StatusCode;
use serde_json::Value;
use sup_io::bounded::NO_MEMORY;
use sup_io::failure::{Class, Classified};
use sup_io::json::shape::LimitExceeded;
use sup_io::quota::Excess;
use sup_io::size::ByteSize;
use sup_io::text::Printable;

use super::address::HttpUrl;
use super::request::Credential;
use crate::tls;

#[derive(Debug)]
pub struct HttpError {
    url: String,
    fault: Box<Fault>,
    attempts: u32,
    /// Of the configuration, for the remedy.
    section: &'static str,
    /// For a refusal, in place of the usual one.
    own_remedy: Option<Box<str>>,
}

impl HttpError {
    pub(super) fn new(url: &HttpUrl, fault: Fault, attempts: u32) -> Self {
        Self {
            url: url.to_string(),
            fault: fault.into(),
            attempts,
            section: "source",
            own_remedy: None,
        }
    }

    /// For a request whose settings are not those of `[source]`.
    pub fn in_section(self, section: &'static str) -> Self {
        Self { section, ..self }
    }

    /// The status with which the server refused, if it did.
    pub fn status(&self) -> Option<StatusCode> {
        self.fault.status()
    }

    pub fn is_unanswered(&self) -> bool {
        matches!(
            *self.fault,
            Fault::Unreachable(_) | Fault::Tls(_) | Fault::Silent(_)
        )
    }

    pub fn is_rate_limit(&self) -> bool {
        self.fault.is_rate_limit()
    }

    /// The one that the server gave for a refusal.
    pub fn reason(&self) -> Option<&str> {
        match &*self.fault {
            Fault::Refused { reason, .. } => reason.as_deref(),
            _ => None,
        }
    }

    /// A refusal's status and reason, in words.
    pub fn answer(&self) -> Option<String> {
        Some(answer(self.status()?, self.reason()))
    }

    /// For a caller that knows better what a refusal means. Other faults keep their remedies.
    pub fn with_remedy(self, remedy: impl Into<Box<str>>) -> Self {
        let own_remedy = Some(remedy.into());
        Self { own_remedy, ..self }
    }
}

impl fmt::Display for HttpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fault = match self.answer().zip(self.own_remedy.as_ref()) {
            Some((answer, remedy)) => format!("{answer}. {remedy}"),
            None => self.fault.to_string(),
        };
        let fault = fault.replace("[source]", &format!("[{}]", self.section));
        match self.attempts {
            1 => write!(f, "{}: {fault}", self.url),
            many => write!(f, "{}, tried {many} times: {fault}", self.url),
        }
    }
}

impl StdError for HttpError {}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("cannot connect: {0}. Check the URL, any proxy, and that the server is up")]
    Unreachable(String),
    #[error("{0}")]
    Tls(String),
    #[error(
        "timed out after {} without an answer. Check the server, or raise [source] timeout",
        format_duration(*.0)
    )]
    Silent(Duration),
    #[error(
        "the reply was cut short or damaged: {0}. Check the server's log, \
         and that the URL's scheme fits the port"
    )]
    Cut(String),
    #[error("the request cannot be sent. Check that the token is one line of plain text")]
    Unsendable,
    #[error(
        "the reply is larger than {0}. If that is to be expected, raise [source] max_reply_size"
    )]
    TooLarge(ByteSize),
    #[error("the reply {NO_MEMORY}")]
    NoMemory,
    #[error("the reply has {0}")]
    Overgrown(#[from] LimitExceeded),
    #[error("the replies have {0}")]
    Excess(#[from] Excess),
    #[error(
        "the server redirects to {}. SUP follows only a few redirects, and none to another scheme, \
         host or port. If that address is right, put it in the configuration",
        .0.as_ref().map_or("an unusable address".into(), HttpUrl::to_string)
    )]
    Redirected(Option<HttpUrl>),
    #[error(
        "{}. {}",
        answer(*.status, .reason.as_deref()),
        remedy(*.status, *.is_rate_limit, .credential.as_deref())
    )]
    Refused {
        status: StatusCode,
        reason: Option<String>,
        /// The origin of the one that was sent.
        credential: Option<String>,
        is_rate_limit: bool,
        retry_after: Option<Duration>,
    },
}

impl Fault {
    pub(crate) fn in_transit(error: reqwest::Error, timeout: Duration) -> Self {
        let is_https = error.url().is_some_and(|url| url.scheme() == "https");
        let error = error.without_url();
        let causes = iter::successors(Some::<&dyn StdError>(&error), |&error| error.source());
        let root_cause = causes.last().map(ToString::to_string).unwrap_or_default();
        match tls::explain(&error) {
            Some(explanation) => Self::Tls(explanation),
            None if error.is_builder() => Self::Unsendable,
            None if error.is_timeout() => Self::Silent(timeout),
            None if error.is_connect() && is_https && tls::is_hang_up(&error) => {
                Self::Unreachable(format!(
                    "the server hung up during the TLS handshake. {}",
                    tls::REQUIREMENTS
                ))
            }
            None if error.is_connect() => Self::Unreachable(root_cause),
            None => Self::Cut(root_cause),
        }
    }

    pub fn status(&self) -> Option<StatusCode> {
        match self {
            Self::Refused { status, .. } => Some(*status),
            _ => None,
        }
    }

    pub fn is_rate_limit(&self) -> bool {
        matches!(self, Self::Refused { is_rate_limit, .. } if *is_rate_limit)
    }
}

fn answer(status: StatusCode, reason: Option<&str>) -> String {
    let reason = reason.map_or(String::new(), |reason| format!(" ({})", Printable(reason)));
    format!("the server answered {status}{reason}")
}

/// The explanation in a refusal.
pub fn reason(body: &[u8], sent: Option<&Credential>) -> Option<String> {
    let reason = reason_in_json(body).or_else(|| reason_in_xml(body))?;
    Some(sent.map(|sent| sent.blank_out(&reason)).unwrap_or(reason))
}

/// `Code: Message`, as S3 and STS give them. The other elements can quote a token.
fn reason_in_xml(body: &[u8]) -> Option<String> {
    #[derive(serde::Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Error {
        code: String,
        message: Option<String>,
    }
    #[derive(serde::Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Wrapped {
        error: Error,
    }
    let wrapped = |_| quick_xml::de::from_reader(body).map(|it: Wrapped| it.error);
    let Error { code, message } = quick_xml::de::from_reader(body).or_else(wrapped).ok()?;
    Some(message.map(|it| format!("{code}: {it}")).unwrap_or(code))
}

/// Where SCIM, OAuth and most JSON interfaces put it.
fn reason_in_json(body: &[u8]) -> Option<String> {
    let body: Value = serde_json::from_slice(body).ok()?;
    let places = [
        "/detail",
        "/error_description",
        "/error/message",
        "/error",
        "/message",
    ];
    let reason = (places.iter()).find_map(|place| body.pointer(place)?.as_str())?;
    Some(reason.into())
}

fn remedy(status: StatusCode, is_rate_limit: bool, credential: Option<&str>) -> String {
    match (status.as_u16(), credential) {
        _ if is_rate_limit => "Ask less often, or raise [source] retries".into(),
        (401, Some(origin)) => format!("It did not accept {origin}: check that, or renew it"),
        (403, Some(origin)) => format!("Check that {origin} has the right to read this"),
        (401 | 403, None) => {
            "SUP sent no token. Check the URL, and whom the server lets read it".into()
        }
        (404, _) => "Check the URL".into(),
        _ if may_pass(status) => "Check the server, or raise [source] retries".into(),
        _ => "Check the settings under [source], and the server's log".into(),
    }
}

impl Classified for HttpError {
    fn class(&self) -> Class {
        Class::Retry
    }
}

pub fn may_pass(status: StatusCode) -> bool {
    match status {
        StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT => true,
        StatusCode::NOT_IMPLEMENTED => false,
        other => other.is_server_error(),
    }
}
