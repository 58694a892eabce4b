//! Waldur's events, which wake `sync --watch`.
//!
//! Many a Waldur has none to give, for good. So this never fails: it warns once, polls, and seldom
//! tries again.

mod broker;
mod consumer;
mod frame;
mod link;
mod settings;

use std::cell::RefCell;
use std::time::{Duration, Instant};

use sup_config::{ConfigError, Secret};
use sup_engine::{Progress, Shutdown, Signal, Watch};
use sup_io::failure::Failure;
use sup_io::json::Latin1Paths;
use sup_io::quota::Quota;
use sup_net::NetError;
use sup_net::backoff::{Backoff, Jitter};
use sup_net::http::{ClientSettings, HttpUrl};
use sup_net::runtime::OnShutdown;
use tracing::warn;

use super::api::Api;
use super::requests::Scope;
use super::token::Token;
use broker::{BrokerError, Session};
use consumer::{Consumer, ConsumerError};
use link::Link;

pub use settings::EventKeys;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// `sync --watch` syncs so often by itself. A link that has lasted so long counts as sound.
const MINUTE: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
enum EventsError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Net(#[from] NetError),
    #[error(transparent)]
    Consumer(#[from] ConsumerError),
    #[error(
        "the broker at {0} fails: {1}. Check [source] events_url, that RabbitMQ has its Web \
         STOMP plug-in, and whether its log shows a refused login or a missing queue"
    )]
    Broker(String, BrokerError),
    #[error("the broker takes no OpenID token. Use a personal access token")]
    OpenId,
    #[error("registering and connecting took longer than [source] timeout. Check the broker")]
    Slow,
}

pub struct Events<'a> {
    pub scope: &'a Scope,
    pub token: &'a Secret,
    pub client: &'a ClientSettings,
    pub broker: &'a HttpUrl,
    pub poll: Duration,
    pub state: &'a RefCell<State>,
}

/// It outlasts a watch, so that the next one does not register or warn again.
#[derive(Default)]
pub struct State {
    link: Option<Link>,
    /// When to connect or, with a link, to look for a site agent. `None` is at once.
    due: Option<Instant>,
    next_poll: Option<Instant>,
    failures: usize,
    has_warned: bool,
}

impl Events<'_> {
    /// Within `timeout` in all, since nothing polls meanwhile.
    fn ask<T>(
        &self,
        shutdown: &Shutdown,
        work: impl AsyncFnOnce(&Api<'_>, Consumer<'_>) -> Result<T, EventsError>,
    ) -> Result<T, EventsError> {
        let token = Token::read(self.token)?;
        (self.client).run(OnShutdown::Cancel(shutdown.token()), async |client| {
            let api = Api {
                client,
                token,
                quota: Quota::new(10_000),
                items: Quota::AMPLE.items(),
                progress: &Progress::start(),
                latin1_paths: &Latin1Paths::default(),
            };
            let work = async { work(&api, Consumer::of_token(&api, self.scope).await?).await };
            let outcome = tokio::time::timeout(self.client.limits.timeout, work).await;
            outcome.map_err(|_| EventsError::Slow)?
        })
    }

    fn connect(&self, shutdown: &Shutdown) -> Result<Link, EventsError> {
        let session = self.ask(shutdown, async |api, consumer| {
            let passcode = api.token.passcode().ok_or(EventsError::OpenId)?;
            let (queue, timeout) = (consumer.register().await?, self.client.limits.timeout);
            let session = Session::open(&api.client, self.broker, &queue, passcode, timeout);
            session.await.map_err(|cause| self.blame(cause))
        })?;
        Ok(Link::start(session)?)
    }

    fn blame(&self, cause: BrokerError) -> EventsError {
        EventsError::Broker(self.broker.to_string(), cause)
    }

    /// Does what is due, or else waits. Gives whether there is news.
    fn step(
        &self,
        state: &mut State,
        until: Instant,
        shutdown: &Shutdown,
    ) -> Result<bool, EventsError> {
        let until = state.due.map_or(until, |due| due.min(until));
        let is_due = state.due.is_none_or(|due| due <= Instant::now());
        match &mut state.link {
            None if is_due => {
                state.link = Some(self.connect(shutdown)?);
                state.due = Some(Instant::now() + MINUTE);
                Ok(true)
            }
            Some(_) if is_due => {
                (state.failures, state.has_warned) = (0, false);
                state.due = Some(Instant::now() + MINUTE);
                match self.ask(shutdown, async |_, it| Ok(it.give_way_to_agents().await?)) {
                    Err(error @ EventsError::Consumer(ConsumerError::AgentsAccount)) => Err(error),
                    // A sync reports a Waldur that is down.
                    _ => Ok(false),
                }
            }
            Some(link) => link
                .wait(until, shutdown)
                .map_err(|cause| self.blame(cause)),
            None => {
                shutdown.sleep_until(until);
                Ok(false)
            }
        }
    }
}

impl State {
    fn note_failure(&mut self, error: &EventsError) {
        // A broker that restarts is not worth a warning, unless it stays away.
        let is_first_break = self.link.take().is_some() && self.failures == 0;
        if !is_first_break && !std::mem::replace(&mut self.has_warned, true) {
            warn!(
                "SUP polls Waldur, since it cannot follow its events: {error}. [source] events = \
                 false ends this warning"
            );
        }
        let pauses = Backoff::doubling(FIRST_PAUSE, LONGEST_PAUSE, Jitter::EitherWay(0.5));
        self.due = Some(Instant::now() + pauses.after(self.failures));
        self.failures = self.failures.saturating_add(1);
    }
}

impl Watch for Events<'_> {
    fn wait(&mut self, until: Instant, shutdown: &Shutdown) -> Result<Signal, Failure> {
        let state = &mut *self.state.borrow_mut();
        // With a link too, for the changes that send no event. It counts from the end of the last sync.
        let next_poll = (self.poll < MINUTE)
            .then(|| *(state.next_poll).get_or_insert_with(|| Instant::now() + self.poll));
        loop {
            let stepped = self.step(state, next_poll.map_or(until, |it| it.min(until)), shutdown);
            if let Some(error) = stepped.as_ref().err().filter(|_| !shutdown.is_requested()) {
                state.note_failure(error);
            }
            if stepped.unwrap_or(false) || next_poll.is_some_and(|it| it <= Instant::now()) {
                state.next_poll = None;
                return Ok(Signal::News);
            }
            if shutdown.is_requested() || until <= Instant::now() {
                return Ok(Signal::Nothing);
            }
        }
    }
}
