//! `type = "ldap"`: the directory from the first server that gives it, read in full or from a mirror.

mod account_status;
mod approach;
mod base;
mod beside;
mod catch_up;
mod collector;
mod feed;
mod full_read;
mod identity;
mod idmap;
mod keys;
mod lists;
mod marker;
mod members;
mod mirror;
mod netgroup;
mod password;
mod position;
mod preset;
mod schema;
mod search;
mod session;
mod settings;
mod sid;
mod subschema;
mod tables;
mod time;
mod under;
mod vendors;
mod watch;

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use humantime::format_duration;
use sup_config::Keys as _;
use sup_engine::{Context, Progress, Source, SourceKind, Watch};
use sup_io::failure::Failure;
use sup_io::text::Printable;
use sup_model::records::RawRecords;
use sup_net::backoff::Backoff;
use sup_net::ldap::{Connection, Credentials, Fault, LdapError, Uri};
use sup_net::runtime::OnShutdown;
use sup_policy::accounts::SourceDefaults;
use sup_policy::reads::{Earlier, Reading};
use sup_store::{Store, StoreError, Writer};

use approach::Approach;
use keys::LdapKeys;
use lists::Lists;
use mirror::Mirror;
use position::Position;
use preset::Preset;
use schema::Schema;
use session::Session;
use settings::Settings;
use watch::LdapWatch;

pub const KIND: SourceKind = SourceKind {
    name: "ldap",
    defaults: SourceDefaults::NONE,
    keys: LdapKeys::DESCRIPTION,
    read: |section| Ok(Box::new(Settings::new(&section.read()?)?)),
};

impl Source for Settings {
    fn fetch(&self, cx: &Context<'_>) -> Result<RawRecords, Failure> {
        Ok(self.read_from_any(cx, Earlier::default(), None)?.records)
    }

    fn read(&self, cx: &Context<'_>, earlier: Earlier<'_>) -> Result<Reading, Failure> {
        self.read_from_any(cx, earlier, self.prepare_mirror(cx)?)
    }

    fn marker(&self, cx: &Context<'_>) -> Result<Option<String>, Failure> {
        let (server, edition) = self.ask(0, cx, &Progress::start(), async |connection, _| {
            self.session(cx, cx.writer, connection)
                .await?
                .edition()
                .await
        })?;
        self.last_to_answer.store(server, Relaxed);
        Ok(edition)
    }

    fn changed_users(&self, cx: &Context<'_>, since: &str) -> Result<Option<Reading>, Failure> {
        // Elsewhere a user's entry bears on groups, or on other users.
        let Schema {
            preset,
            primary_group,
            ..
        } = &self.schema;
        if !matches!(preset, Preset::Rfc2307 | Preset::FreeIpa) || !primary_group.is_empty() {
            return Ok(None);
        }
        let first = self.last_to_answer.load(Relaxed);
        let (server, reading) =
            self.ask(first, cx, &Progress::start(), async |connection, _| {
                let mut session = self.session(cx, cx.writer, connection).await?;
                session.changed_users(since).await
            })?;
        self.last_to_answer.store(server, Relaxed);
        Ok(reading)
    }

    fn may_keep_mirror(&self) -> bool {
        true
    }

    fn watch(&self, store: &Store) -> Option<Box<dyn Watch + '_>> {
        self.trusts_marker
            .then(|| Box::new(LdapWatch::new(self, store)) as _)
    }

    fn poll(&self) -> Duration {
        self.poll
    }
}

impl Settings {
    /// Gives the writer if this run is to keep a mirror.
    fn prepare_mirror<'a>(&self, cx: &Context<'a>) -> Result<Option<&'a Writer>, StoreError> {
        let Some(writer) = cx.writer else {
            return Ok(None);
        };
        if !self.trusts_marker || cx.distrusts_marker() {
            return writer.remove_mirror().map(|()| None);
        }
        // On record, so that the next run does it if this one fails.
        if cx.options.full || cx.options.force {
            let is_noted = Mirror::load(cx.store, self.digest(cx)).is_some_and(|mut mirror| {
                mirror.head.read_at = None;
                mirror.save(writer).is_ok()
            });
            if !is_noted {
                writer.remove_mirror()?;
            }
        }
        Ok(Some(writer))
    }

    async fn session<'a>(
        &'a self,
        cx: &'a Context<'a>,
        writer: Option<&'a Writer>,
        connection: &'a mut Connection,
    ) -> Result<Session<'a>, Fault> {
        Ok(Session {
            lists: Lists::new(&*self.searches.on(connection).await?, &self.schema),
            settings: self,
            cx,
            writer,
            connection,
            warnings: Vec::new(),
        })
    }

    fn read_from_any(
        &self,
        cx: &Context<'_>,
        earlier: Earlier<'_>,
        writer: Option<&Writer>,
    ) -> Result<Reading, Failure> {
        let progress = &Progress::start();
        let first = match earlier.is_repeat {
            true => self.last_read.load(Relaxed),
            false => self.last_to_answer.swap(0, Relaxed),
        };
        let reached = (earlier.bookmark.filter(|_| !earlier.is_reconfigured))
            .and_then(Position::from_bookmark);
        let (server, (reading, warnings)) =
            self.ask(first, cx, progress, async |connection, approach| {
                let mut session = self.session(cx, writer, connection).await?;
                if let Some(reached) = &reached {
                    check_position(session.connection, &session.lists, reached).await?;
                }
                Ok((session.read(approach, progress).await?, session.warnings))
            })?;
        self.last_read.store(server, Relaxed);
        for warning in warnings.iter().filter(|_| !earlier.is_repeat) {
            progress.warn(format_args!("{}", Printable(warning)));
        }
        Ok(reading)
    }

    /// Starts at the server in place `first`, and gives the place of the one that answers.
    fn ask<T>(
        &self,
        first: usize,
        cx: &Context<'_>,
        progress: &Progress,
        question: impl AsyncFn(&mut Connection, &Approach<'_>) -> Result<T, Fault>,
    ) -> Result<(usize, T), Failure> {
        let credentials = self.server.credentials()?;
        let backoff = Backoff::constant(self.retry_delay).at_most(self.retries);
        let attempts = backoff.retry(
            || self.ask_any(first, &credentials, progress, &question),
            |error| !error.0.iter().any(|(_, fault)| fault.is_final()),
            |error, delay| {
                let delay = format_duration(delay);
                progress.warn(format_args!("trying again in {delay} after {error}"));
            },
        );
        let on_shutdown = OnShutdown::Cancel(cx.shutdown.token());
        (self.server.limits).run(on_shutdown, async { Ok(attempts.await?) })
    }

    /// Each server is asked from the start, so pages of two replicas are never mixed.
    async fn ask_any<T>(
        &self,
        first: usize,
        credentials: &Credentials,
        progress: &Progress,
        question: impl AsyncFn(&mut Connection, &Approach<'_>) -> Result<T, Fault>,
    ) -> Result<(usize, T), LdapError> {
        let ask = async |uri: &Uri| {
            progress.begin(format!("connecting to {uri}"));
            Approach::ask((uri, &self.server, credentials), &question).await
        };
        let answer = self.server.first_to_answer(first, ask).await?;
        let (uri, others) = (answer.uri, answer.passed_over);
        if !others.0.is_empty() {
            progress.warn(format_args!("read {uri} instead of {others}"));
        }
        Ok((answer.place, answer.value))
    }
}

/// Refuses a replica that has not come as far as the server of the last read.
async fn check_position(
    connection: &mut Connection,
    lists: &Lists<'_>,
    reached: &Position,
) -> Result<(), Fault> {
    if reached.peer != connection.peer()
        && (marker::position(connection, &lists.bases()).await?).is_behind(reached)
    {
        return Err(Fault::Behind(reached.peer.clone()));
    }
    Ok(())
}
