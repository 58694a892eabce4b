//! Wakes `sync --watch`: by one persistent search where the server has them, and by asking for the
//! marker. That also shows a connection that has died.

use std::time::{Duration, Instant};

use sup_engine::{Shutdown, Signal, Watch};
use sup_io::failure::Failure;
use sup_net::ldap::{Connection, Fault, LdapError, Uri};
use sup_net::runtime::{self, OnShutdown};
use sup_store::Store;

use super::lists::Lists;
use super::marker::{self, Marker};
use super::mirror::Mirror;
use super::settings::Settings;

/// Between questions, while a persistent search tells of changes.
const HEARTBEAT: Duration = Duration::from_secs(15);
/// On AD every logon is news, so its syncs get no more than a part of the time.
const REST_PER_SYNC: u32 = 3;

pub struct LdapWatch<'a> {
    settings: &'a Settings,
    store: Store,
    link: Option<Link>,
}

struct Link {
    uri: Uri,
    connection: Connection,
    bases: Vec<String>,
    /// `None` if the server has no marker.
    last: Option<String>,
    asked_at: Instant,
    /// When the last wait ended, from news until the next question. A sync runs in that time.
    left_at: Option<Instant>,
    rested_at: Instant,
    /// The next question gives news in any case.
    is_mending: bool,
}

impl<'a> LdapWatch<'a> {
    pub fn new(settings: &'a Settings, store: &Store) -> Self {
        Self {
            settings,
            store: store.clone(),
            link: None,
        }
    }

    async fn wait_until(&mut self, until: Instant) -> Result<Signal, Failure> {
        let Some(link) = &mut self.link else {
            self.link = Some(self.connect().await?);
            return Ok(Signal::News);
        };
        if let Some(left_at) = link.left_at {
            link.is_mending = Mirror::is_mending(&self.store);
            let rest = (left_at.elapsed() * REST_PER_SYNC).min(HEARTBEAT);
            link.rested_at = link.rested_at.max(Instant::now() + rest);
        }
        let waited = link.wait(until, self.settings).await;
        let signal = waited.map_err(|fault| LdapError(vec![(link.uri.to_string(), fault)]))?;
        link.left_at = (signal == Signal::News || link.left_at.is_some()).then(Instant::now);
        Ok(signal)
    }

    async fn connect(&self) -> Result<Link, Failure> {
        let server = &self.settings.server;
        let credentials = server.credentials()?;
        let link = async |uri: &Uri| {
            let connection = Connection::open(uri, server, &credentials).await?;
            Link::open(uri, connection, self.settings).await
        };
        Ok(server.first_to_answer(0, link).await?.value)
    }
}

impl Watch for LdapWatch<'_> {
    fn wait(&mut self, until: Instant, shutdown: &Shutdown) -> Result<Signal, Failure> {
        let waited = runtime::run(OnShutdown::Cancel(shutdown.token()), self.wait_until(until));
        if shutdown.is_requested() {
            return Ok(Signal::Nothing);
        }
        waited?
    }
}

impl Link {
    async fn open(
        uri: &Uri,
        mut connection: Connection,
        settings: &Settings,
    ) -> Result<Self, Fault> {
        let lists = Lists::new(
            &*settings.searches.on(&mut connection).await?,
            &settings.schema,
        );
        let (bases, mut last) = (lists.bases(), None);
        if let Some(marker) = Marker::read(&mut connection, &bases).await? {
            if let Some((base, cookie)) = marker.place.as_ref().and_then(|it| it.subscription()) {
                connection.listen(base, &cookie).await?;
                connection.hear(Instant::now()).await?;
            }
            last = Some(marker::glance(&mut connection, &bases).await?);
        }
        Ok(Self {
            uri: uri.clone(),
            connection,
            bases: bases.into_iter().map(String::from).collect(),
            last,
            asked_at: Instant::now(),
            left_at: Some(Instant::now()),
            rested_at: Instant::now(),
            is_mending: false,
        })
    }

    /// The time of the next question.
    fn due(&self, settings: &Settings) -> Instant {
        let is_told = self.connection.is_listening() && !self.is_mending;
        let interval = match self.last {
            None => settings.poll,
            Some(_) if is_told => settings.marker_poll.max(HEARTBEAT),
            Some(_) => settings.marker_poll,
        };
        (self.asked_at + interval).max(self.rested_at)
    }

    async fn wait(&mut self, until: Instant, settings: &Settings) -> Result<Signal, Fault> {
        loop {
            let due = self.due(settings);
            let has_heard = self.connection.hear(due.min(until)).await?;
            if !has_heard && Instant::now() < due {
                return Ok(Signal::Nothing);
            }
            self.connection.renew_quotas();
            let bases = Vec::from_iter(self.bases.iter().map(String::as_str));
            let now = marker::glance(&mut self.connection, &bases).await?;
            let has_moved = self.last.as_ref() != Some(&now);
            self.last = self.last.take().and(Some(now));
            (self.asked_at, self.left_at) = (Instant::now(), None);
            if has_heard || has_moved || self.is_mending {
                return Ok(Signal::News);
            }
            if Instant::now() >= until {
                return Ok(Signal::Nothing);
            }
        }
    }
}
