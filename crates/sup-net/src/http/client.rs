//! Sends a request, again if need be, and reads the reply within its limits.

use std::cell::Cell;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::lock::Mutex;
use reqwest::{Response, StatusCode, header, redirect};
use rustls::{ClientConfig, RootCertStore};
use sup_io::bounded::{self, Overflow};
use sup_io::json::shape;
use sup_io::quota::{Allowance, Quota};
use sup_io::size::ByteSize;
use tokio::task::yield_now;

use super::error::{self, Fault, HttpError};
use super::pace::Pace;
use super::request::Request;
use super::retry::{self, RetryPolicy};
use super::settings::ClientSettings;
use crate::error::NetError;
use crate::runtime::OnShutdown;

const MOST_REDIRECTS: usize = 5;

/// How many requests go one by one after a rate limit.
const THROTTLED_REQUESTS: u32 = 100;

/// How much of a refusal is searched for the server's reason.
const MOST_REFUSAL_BYTES: ByteSize = ByteSize::kibibytes(64);

/// They stay open for as long as any clone lives.
#[derive(Clone)]
pub struct Connections {
    direct: reqwest::Client,
    /// Follows `proxy`, or else `https_proxy` and the like.
    proxied: reqwest::Client,
}

pub struct Client {
    connections: Connections,
    /// Unlike one from the environment, it also carries requests to loopback.
    has_own_proxy: bool,
    retry: RetryPolicy,
    retry_when_limited: RetryPolicy,
    pace: Option<Arc<Pace>>,
    timeout: Duration,
    max_reply_size: ByteSize,
    /// For the bodies of all good replies.
    bytes: Allowance,
    /// After a rate limit, requests take turns, so that they wait together and none is starved.
    throttled_for: Cell<u32>,
    turn: Mutex<()>,
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: header::HeaderMap,
    /// Unpacked, unless the settings leave that to the caller.
    pub body: Vec<u8>,
}

impl Reply {
    pub fn header(&self, name: header::HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Whether the server said where the body ends. If not, it ended when the connection did, and
    /// may be cut short. Unpacking hides the length, so this needs [`ClientSettings::leaving_packed`].
    pub fn is_delimited(&self) -> bool {
        match self
            .headers
            .get_all(header::TRANSFER_ENCODING)
            .iter()
            .next_back()
        {
            Some(codings) => {
                let last = codings.as_bytes().rsplit(|&byte| byte == b',').next();
                last.is_some_and(|it| it.trim_ascii().eq_ignore_ascii_case(b"chunked"))
            }
            None => self.headers.contains_key(header::CONTENT_LENGTH),
        }
    }
}

impl Connections {
    fn new(settings: &ClientSettings, tls: &ClientConfig) -> reqwest::Result<Self> {
        let timeout = settings.limits.timeout;
        let proxy = settings
            .proxy
            .as_ref()
            .map(|url| reqwest::Proxy::all(url.expose().clone()));
        let proxy = proxy.transpose()?;
        let builder = || {
            reqwest::Client::builder()
                .tls_backend_preconfigured(tls.clone())
                .user_agent(concat!("sup-builder/", env!("CARGO_PKG_VERSION")))
                .redirect(redirect::Policy::custom(within_origin))
                .referer(false)
                .gzip(settings.unpacks)
                .connect_timeout(timeout)
                .read_timeout(timeout)
        };
        Ok(Self {
            direct: builder().no_proxy().build()?,
            proxied: (proxy
                .into_iter()
                .fold(builder(), reqwest::ClientBuilder::proxy))
            .build()?,
        })
    }
}

impl Client {
    fn new(settings: &ClientSettings, connections: Connections) -> Self {
        Self {
            connections,
            has_own_proxy: settings.proxy.is_some(),
            retry: settings.retry,
            retry_when_limited: settings.retry_when_limited,
            pace: settings.pace.clone(),
            timeout: settings.limits.timeout,
            max_reply_size: settings.max_reply_size,
            bytes: Quota::AMPLE.bytes(),
            throttled_for: Cell::new(0),
            turn: Mutex::new(()),
        }
    }

    /// For a source whose server decides how many requests there are.
    pub fn within(self, quota: Quota) -> Self {
        let bytes = quota.bytes();
        Self { bytes, ..self }
    }

    /// The body of a reply with status 200.
    pub async fn send(&self, request: &Request<'_>) -> Result<Vec<u8>, HttpError> {
        Ok(self.download(request).await?.body)
    }

    /// A reply with status 200. Any other status of success stands for a part, or for nothing.
    pub async fn download(&self, request: &Request<'_>) -> Result<Reply, HttpError> {
        self.persist(request, |status| status == StatusCode::OK)
            .await
    }

    /// A reply with any status of success, or 304.
    pub async fn exchange(&self, request: &Request<'_>) -> Result<Reply, HttpError> {
        let is_good =
            |status: StatusCode| status.is_success() || status == StatusCode::NOT_MODIFIED;
        self.persist(request, is_good).await
    }

    /// A fault that may pass is tried again.
    async fn persist(
        &self,
        request: &Request<'_>,
        is_good: fn(StatusCode) -> bool,
    ) -> Result<Reply, HttpError> {
        let mut turn = None;
        let mut attempts = 0;
        loop {
            if self.throttled_for.get() > 0 && turn.is_none() {
                turn = Some(self.turn.lock().await);
            }
            if let Some(pace) = &self.pace {
                pace.wait().await;
            }
            let fault = match self.attempt(request, is_good).await {
                Ok(reply) => {
                    self.throttled_for.update(|it| it.saturating_sub(1));
                    return Ok(reply);
                }
                Err(fault) => fault,
            };
            let policy = match fault.is_rate_limit() {
                true => self.retry_when_limited,
                false => self.retry,
            };
            let delay = policy.backoff().delays().nth(attempts as usize);
            let delay = delay.filter(|_| !request.is_tried_once);
            attempts += 1;
            let Some(wait) = delay.and_then(|it| retry::wait_after(&fault, it)) else {
                return Err(HttpError::new(request.url, fault, attempts));
            };
            let wait = tokio::time::sleep(wait);
            if fault.is_rate_limit() {
                self.throttled_for.set(THROTTLED_REQUESTS);
                if turn.is_none() {
                    turn = Some(self.turn.lock().await);
                }
            }
            wait.await;
        }
    }

    /// Once, as far as the head of the reply.
    pub(super) async fn begin(&self, request: &Request<'_>) -> Result<Response, Fault> {
        let client = if request.shuns_proxies || request.url.is_loopback() && !self.has_own_proxy {
            &self.connections.direct
        } else {
            &self.connections.proxied
        };
        let built = request.build(client).map_err(|_| Fault::Unsendable)?;
        let sent = built.send().await;
        sent.map_err(|error| Fault::in_transit(error, self.timeout))
    }

    async fn attempt(
        &self,
        request: &Request<'_>,
        is_good: fn(StatusCode) -> bool,
    ) -> Result<Reply, Fault> {
        let response = self.begin(request).await?;
        let status = response.status();
        if is_good(status) {
            let headers = response.headers().clone();
            let body = match request.first_bytes {
                Some(count) => self.start_of_body(response, count).await?,
                None => self.body(response, self.max_reply_size).await?,
            };
            self.bytes.spend(body.len())?;
            if request.expects_json() {
                shape::check(&body, self.max_reply_size)?;
            }
            return Ok(Reply {
                status,
                headers,
                body,
            });
        }
        let text_of = |name| response.headers().get(name)?.to_str().ok();
        if let Some(location) = text_of(header::LOCATION).filter(|_| status.is_redirection()) {
            return Err(Fault::Redirected(request.url.resolve(location)));
        }
        let retry_after = text_of(header::RETRY_AFTER).and_then(retry::parse_retry_after);
        let body = self.body(response, MOST_REFUSAL_BYTES).await;
        let body = body.unwrap_or_default();
        Err(Fault::Refused {
            status,
            reason: error::reason(&body, request.credential()),
            credential: request.credential().map(|sent| sent.origin().into()),
            is_rate_limit: retry::is_rate_limit(status, &body),
            retry_after,
        })
    }

    /// One that has no more is read to its end, so that the connection can be used again.
    async fn start_of_body(&self, mut response: Response, count: usize) -> Result<Vec<u8>, Fault> {
        let in_transit = |error| Fault::in_transit(error, self.timeout);
        let mut body = Vec::new();
        while body.len() <= count
            && let Some(chunk) = response.chunk().await.map_err(in_transit)?
        {
            body.extend_from_slice(&chunk);
        }
        body.truncate(count);
        Ok(body)
    }

    async fn body(&self, mut response: Response, limit: ByteSize) -> Result<Vec<u8>, Fault> {
        let in_transit = |error| Fault::in_transit(error, self.timeout);
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(in_transit)? {
            bounded::try_append(&mut body, &chunk, limit).map_err(|overflow| match overflow {
                Overflow::Limit => Fault::TooLarge(limit),
                Overflow::Memory => Fault::NoMemory,
            })?;
        }
        Ok(body)
    }
}

/// Another origin gets no secret, and no say in who exists.
fn within_origin(attempt: redirect::Attempt<'_>) -> redirect::Action {
    let is_same = |first: &url::Url| first.origin() == attempt.url().origin();
    let previous = attempt.previous();
    if previous.len() <= MOST_REDIRECTS && previous.first().is_some_and(is_same) {
        attempt.follow()
    } else {
        attempt.stop()
    }
}

impl ClientSettings {
    /// Runs `work` to its end or to the deadline, with a client that lasts no longer.
    pub fn run<T, E: From<NetError>>(
        &self,
        on_shutdown: OnShutdown<'_>,
        work: impl AsyncFnOnce(Client) -> Result<T, E>,
    ) -> Result<T, E> {
        let client = Client::new(self, self.connections()?);
        self.limits.run(on_shutdown, work(client))
    }

    /// As `run`, over connections that an earlier run may have opened.
    pub fn run_over<T, E: From<NetError>>(
        &self,
        connections: Connections,
        on_shutdown: OnShutdown<'_>,
        work: impl AsyncFnOnce(Client) -> Result<T, E>,
    ) -> Result<T, E> {
        self.limits.run(on_shutdown, async {
            // Nothing drives them between runs. One turn tells which are closed, and one drops those.
            yield_now().await;
            yield_now().await;
            work(Client::new(self, connections)).await
        })
    }

    pub fn connections(&self) -> Result<Connections, NetError> {
        let tls = match &self.tls {
            Some(tls) => tls.client_config()?,
            None => {
                trusting_nobody().map_err(|cause| NetError::Runtime(io::Error::other(cause)))?
            }
        };
        Connections::new(self, &tls).map_err(|cause| NetError::Runtime(io::Error::other(cause)))
    }
}

/// Keeps reqwest from loading the system's CAs, which a small image may lack.
fn trusting_nobody() -> Result<ClientConfig, rustls::Error> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    Ok(ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(RootCertStore::empty())
        .with_no_client_auth())
}
