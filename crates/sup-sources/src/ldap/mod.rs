//! `type = "ldap"`: a full, paged read of the directory from the first server that gives one.

mod account_status;
mod base;
mod collector;
mod identity;
mod idmap;
mod keys;
mod marker;
mod members;
mod netgroup;
mod password;
mod position;
mod preset;
mod schema;
mod search;
mod settings;
mod sid;
mod time;
mod vendors;

use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashSet;
use humantime::format_duration;
use jiff::Timestamp;
use sup_config::Keys as _;
use sup_engine::{Context, Progress, Source, SourceKind};
use sup_io::failure::Failure;
use sup_io::text::Printable;
use sup_model::records::{Coverage, Cursor, RawRecords};
use sup_net::backoff::Backoff;
use sup_net::ldap::{Connection, Credentials, Entry, Fault, LdapError, Uri};
use sup_net::runtime::OnShutdown;
use sup_policy::accounts::SourceDefaults;
use sup_policy::reads::{Earlier, Reading, Steadiness};

use collector::Collector;
use keys::{LdapKeys, OptionalKind};
use marker::Marker;
use position::Position;
use search::Searches;
use settings::Settings;

pub const KIND: SourceKind = SourceKind {
    name: "ldap",
    defaults: SourceDefaults::NONE,
    keys: LdapKeys::DESCRIPTION,
    read: |section| Ok(Box::new(Settings::new(&section.read()?)?)),
};

const NOBODY_PERMITTED: &str = "no user matches [source] access_filter, so all are parked. \
    Check the filter, and that bind_dn may search by its attributes";

impl Source for Settings {
    fn fetch(&self, cx: &Context<'_>) -> Result<RawRecords, Failure> {
        Ok(self.read(cx, Earlier::default())?.records)
    }

    fn read(&self, cx: &Context<'_>, earlier: Earlier<'_>) -> Result<Reading, Failure> {
        let progress = &Progress::start();
        let first = match earlier.is_repeat {
            true => self.last_read.load(Relaxed),
            false => self.last_to_answer.swap(0, Relaxed),
        };
        let reached = (earlier.bookmark.filter(|_| !earlier.is_reconfigured))
            .and_then(Position::from_bookmark);
        let (server, (reading, warnings)) =
            self.ask(first, cx, progress, async |connection, uri| {
                self.read_all(connection, uri, reached.as_ref(), progress)
                    .await
            })?;
        self.last_read.store(server, Relaxed);
        for warning in warnings.iter().filter(|_| !earlier.is_repeat) {
            progress.warn(format_args!("{}", Printable(warning)));
        }
        Ok(reading)
    }

    fn marker(&self, cx: &Context<'_>) -> Result<Option<String>, Failure> {
        let progress = &Progress::start();
        let (server, marker) = self.ask(0, cx, progress, async |connection, _| {
            let searches = self.searches.on(connection).await?;
            self.read_marker(connection, &searches).await
        })?;
        self.last_to_answer.store(server, Relaxed);
        Ok(marker.map(|it| it.text))
    }
}

impl Settings {
    /// Starts at the server in place `first`, and gives the place of the one that answers.
    fn ask<T>(
        &self,
        first: usize,
        cx: &Context<'_>,
        progress: &Progress,
        question: impl AsyncFn(&mut Connection, &Uri) -> Result<T, Fault>,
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
        question: impl AsyncFn(&mut Connection, &Uri) -> Result<T, Fault>,
    ) -> Result<(usize, T), LdapError> {
        let mut failures = Vec::new();
        let uris = &self.server.uris;
        for (place, uri) in uris.iter().enumerate().cycle().skip(first).take(uris.len()) {
            progress.begin(format!("connecting to {uri}"));
            let answer = async {
                let mut connection = Connection::open(uri, &self.server, credentials).await?;
                let answer = question(&mut connection, uri).await?;
                connection.close().await;
                Ok::<_, Fault>(answer)
            };
            match answer.await {
                Ok(answer) => {
                    if !failures.is_empty() {
                        progress.warn(format_args!(
                            "read {uri} instead of {}",
                            LdapError(failures)
                        ));
                    }
                    return Ok((place, answer));
                }
                Err(fault) => failures.push((uri.to_string(), fault)),
            }
            if failures.iter().any(|(_, fault)| fault.is_final()) {
                break;
            }
        }
        Err(LdapError(failures))
    }

    async fn read_marker(
        &self,
        connection: &mut Connection,
        searches: &Searches,
    ) -> Result<Option<Marker>, Fault> {
        if !self.trusts_marker {
            return Ok(None);
        }
        Marker::read(connection, &searches.bases()).await
    }

    /// With what to warn of.
    async fn read_all(
        &self,
        connection: &mut Connection,
        uri: &Uri,
        reached: Option<&Position>,
        progress: &Progress,
    ) -> Result<(Reading, Vec<String>), Fault> {
        let searches = &*self.searches.on(connection).await?;
        if let Some(reached) = reached {
            check_position(connection, searches, reached).await?;
        }
        let (now, marker) = (
            Timestamp::now(),
            self.read_marker(connection, searches).await?,
        );
        connection.take_checksum();
        let (schema, mut warnings) = (&self.schema, Vec::new());
        let permitted = permitted_users(connection, searches).await?;
        if permitted.as_ref().is_some_and(HashSet::is_empty) {
            warnings.push(NOBODY_PERMITTED.into());
        }
        let (mut collector, mut coverage) = (Collector::new(schema, permitted), Coverage::Whole);
        let is_optional = |kind| searches.optional.contains(&kind);

        let kinds: [(_, _, _, _, fn(&mut _, &_)); 3] = [
            (
                "users",
                &searches.users,
                false,
                schema.user_attributes(),
                Collector::add_user,
            ),
            (
                "groups",
                &searches.groups,
                is_optional(OptionalKind::Group),
                schema.group_attributes(),
                Collector::add_group,
            ),
            (
                "netgroups",
                &searches.netgroups,
                is_optional(OptionalKind::Netgroup),
                schema.netgroups.attributes(),
                Collector::add_netgroup,
            ),
        ];
        for (kind, search, is_optional, mut attributes, add) in kinds {
            progress.begin(format!("reading {kind} from {uri}"));
            attributes.extend(marker.as_ref().and_then(Marker::attribute));
            let visit = |entry: &Entry| {
                if let Some(marker) = &marker {
                    coverage = coverage.max(marker.coverage(entry));
                }
                add(&mut collector, entry);
                progress.advance(1);
            };
            let missing = connection.search(search, &attributes, visit).await?;
            warnings.extend(missing.iter().filter(|_| is_optional).map(|base| {
                format!(
                    "{base} does not exist, so no {kind} are read from it. Correct it, or remove it"
                )
            }));
        }

        let checksum = connection.take_checksum();
        let bookmark = marker.as_ref().and_then(|it| it.position.bookmark());
        let steadiness = match &marker {
            Some(first) => {
                first.outlast_start(connection).await;
                match self.read_marker(connection, searches).await? {
                    Some(last) if last.text == first.text && coverage == Coverage::Whole => {
                        Steadiness::Still
                    }
                    Some(last) if last.text == first.text => Steadiness::Unknown,
                    _ => Steadiness::Doubtful,
                }
            }
            None => Steadiness::Unknown,
        };
        // What changed meanwhile was read in part, so no marker stands for these records.
        let marker = marker.filter(|_| steadiness != Steadiness::Doubtful);
        let cursor = marker.map(|marker| Cursor {
            marker: marker.text,
            checksum,
            coverage,
            read_at: now.as_second(),
            due_at: now
                .as_second()
                .saturating_add_unsigned(self.full_read_every.as_secs())
                .min(collector.next_start()),
        });
        let records = collector
            .finish()
            .map_err(|it| Fault::Unusable(it.to_string()))?;
        let reading = Reading {
            records: RawRecords { cursor, ..records },
            steadiness,
            bookmark,
        };
        Ok((reading, warnings))
    }
}

/// Refuses a replica that has not come as far as the server of the last read.
async fn check_position(
    connection: &mut Connection,
    searches: &Searches,
    reached: &Position,
) -> Result<(), Fault> {
    if reached.peer != connection.peer()
        && (marker::position(connection, &searches.bases()).await?).is_behind(reached)
    {
        return Err(Fault::Behind(reached.peer.clone()));
    }
    Ok(())
}

/// The DNs that pass `access_filter`. Only the server can judge a filter, by its matching rules.
async fn permitted_users(
    connection: &mut Connection,
    searches: &Searches,
) -> Result<Option<HashSet<String>>, Fault> {
    const NO_ATTRIBUTES: &[&str] = &["1.1"];
    let Some(search) = searches.permitted_users() else {
        return Ok(None);
    };
    let mut dns = HashSet::default();
    let note = |entry: &Entry| _ = dns.insert(entry.dn.clone());
    connection.search(&search, NO_ATTRIBUTES, note).await?;
    Ok(Some(dns))
}
