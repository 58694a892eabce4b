//! A server's own sign of change: OpenLDAP's `contextCSN`, the cookie of 389 DS, or AD's
//! `highestCommittedUSN`.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use sup_net::ldap::{Connection, Entry, Fault, SYNC_CONTROL, dn};

use super::feed::openldap::ENTRY_CSN;
use super::feed::{Place, ad, ds389, openldap};
use super::position::Position;

const USN: &str = "highestCommittedUSN";
/// Each domain controller counts for itself.
const CONTROLLER: &str = "dsServiceName";
/// A controller gets a new one when it is restored, and its count goes back.
const INVOCATION: &str = "invocationId";
const CONTEXT_CSN: &str = "contextCSN";
const VENDOR: &str = "vendorName";
/// 389 DS makes it from the time when it started.
const DATA_VERSION: &str = "dataVersion";
const CONTEXTS: &str = "namingContexts";
const CONTROLS: &str = "supportedControl";
const ENTRY_UUID: &str = "entryUUID";
pub const SUBSCHEMA: &str = "subschemaSubentry";
const CREATED: &str = "createTimestamp";
const TIME: &str = "%Y%m%d%H%M%S";
/// With a margin for the server's coarser clock.
const FIRST_SECOND: SignedDuration = SignedDuration::from_millis(1020);
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(5);

/// Whether a marker moves with every entry, as far as they show. From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    Whole,
    Unknown,
    Partial,
}

pub struct Marker {
    /// It differs once anything has changed, or another server answers.
    pub text: String,
    /// The server, and its run or invocation. A feed's place means nothing to another.
    pub run: String,
    /// `None` if the server has no feed for these bases.
    pub place: Option<Place>,
    pub position: Position,
    /// A CSN starts with its time, so they sort as text.
    newest_csn: Option<String>,
    started: Option<Timestamp>,
}

impl Marker {
    /// For all that is under `bases`. `None` if the server has none that can be believed.
    pub async fn read(connection: &mut Connection, bases: &[&str]) -> Result<Option<Self>, Fault> {
        let wanted = [
            USN,
            CONTROLLER,
            VENDOR,
            CONTEXTS,
            CONTROLS,
            SUBSCHEMA,
            DATA_VERSION,
        ];
        let Some(root) = ask(connection, "", &[&wanted[..], &ds389::COUNTERS].concat()).await?
        else {
            return Ok(None);
        };
        if let Some((controller, number)) = root.texts(CONTROLLER).zip(root.texts(USN)).next() {
            let place = domain_place(connection, &root, bases, &number);
            return (Self::of_controller(connection, &controller, &number, place).await).map(Some);
        }
        let Some(contexts) = contexts(&root, bases).filter(|_| root.has(CONTROLS, SYNC_CONTROL))
        else {
            return Ok(None);
        };
        let version = root.texts(DATA_VERSION).next();
        match version {
            Some(version) => Self::of_changelog(connection, &root, contexts, &version).await,
            None => Self::of_contexts(connection, &root, contexts).await,
        }
    }

    fn new(run: String, count: &str, place: Option<Place>) -> Self {
        Self {
            text: format!("{run} {count}"),
            run,
            place,
            position: Position::default(),
            newest_csn: None,
            started: None,
        }
    }

    async fn of_controller(
        connection: &mut Connection,
        controller: &str,
        number: &str,
        place: Option<Place>,
    ) -> Result<Self, Fault> {
        let settings = ask(connection, controller, &[INVOCATION])
            .await?
            .unwrap_or_default();
        let invocation =
            BASE64_STANDARD.encode(settings.values(INVOCATION).next().unwrap_or_default());
        let run = format!("{} {controller} {invocation}", connection.peer());
        Ok(Self::new(run, number, place))
    }

    async fn of_changelog(
        connection: &mut Connection,
        root: &Entry,
        mut contexts: BTreeSet<String>,
        version: &str,
    ) -> Result<Option<Self>, Fault> {
        let Some(suffix) = contexts.pop_first().filter(|_| contexts.is_empty()) else {
            return Ok(None);
        };
        let place = ds389::Place::read(connection, root, suffix).await?;
        let run = format!("{} {version}", connection.peer());
        Ok(place.map(|it| Self::new(run, &it.text(), Some(Place::Ds389(it)))))
    }

    async fn of_contexts(
        connection: &mut Connection,
        root: &Entry,
        contexts: BTreeSet<String>,
    ) -> Result<Option<Self>, Fault> {
        let (mut numbers, mut position) = (Vec::new(), Position::of(connection.peer()));
        let mut place = openldap::Place::default();
        for context in contexts {
            let own = context_csns(connection, &context, &mut position).await?;
            // Without the `syncprov` overlay, it is a leftover that nothing updates.
            if own.is_empty() || connection.begin_refreshes(&context).await?.is_none() {
                return Ok(None);
            }
            numbers.extend(own.iter().cloned());
            place.suffixes.insert(context, own);
        }
        let Some(started) = start_time(connection, root).await? else {
            return Ok(None);
        };
        // One that a wrong clock has put in the future stands still until its time comes.
        let latest = (Timestamp::now() + CLOCK_SKEW).strftime(TIME).to_string();
        let run = format!("{} {started}", position.peer);
        let marker = Self::new(run, &numbers.join(" "), Some(Place::OpenLdap(place)));
        let newest_csn = numbers.into_iter().max().filter(|it| *it < latest);
        Ok(newest_csn.is_some().then_some(Self {
            position,
            newest_csn,
            started: Some(started),
            ..marker
        }))
    }

    /// Only OpenLDAP tells. The time is in seconds since 1970.
    pub fn has_write_since(&self, time: i64) -> bool {
        let time = Timestamp::from_second(time).unwrap_or_default();
        self.newest_csn >= Some(time.strftime(TIME).to_string())
    }

    /// A start time is in whole seconds, so it names this run of the server only once that run has
    /// outlasted the second.
    pub async fn outlast_start(&self, connection: &mut Connection) {
        let age = self.started.map(|it| Timestamp::now().duration_since(it));
        if let Some(age) = age.filter(|age| age.abs() < FIRST_SECOND) {
            connection.idle((FIRST_SECOND - age).unsigned_abs()).await;
        }
    }

    /// What `coverage` needs of an entry.
    pub fn attribute(&self) -> Option<&'static str> {
        self.newest_csn.as_ref().map(|_| ENTRY_CSN)
    }

    pub fn coverage(&self, entry: &Entry) -> Coverage {
        let Some(newest) = &self.newest_csn else {
            return Coverage::Whole;
        };
        match entry.values(ENTRY_CSN).next() {
            None => Coverage::Unknown,
            // As in a subordinate database, which the marker leaves out.
            Some(own) if own > newest.as_bytes() => Coverage::Partial,
            Some(_) => Coverage::Whole,
        }
    }
}

/// `None` unless one domain holds all that is searched. A global catalog holds others too.
fn domain_place(
    connection: &Connection,
    root: &Entry,
    bases: &[&str],
    number: &str,
) -> Option<Place> {
    let is_catalog = [":3268", ":3269"]
        .iter()
        .any(|it| connection.peer().ends_with(it));
    let all = Vec::from_iter(root.texts(CONTEXTS).map(String::from));
    let mut domains = bases
        .iter()
        .map(|base| holder(&all, base))
        .collect::<Option<BTreeSet<_>>>()?;
    let domain = domains
        .pop_first()
        .filter(|_| domains.is_empty() && !is_catalog)?;
    let is_samba = root.texts(VENDOR).any(|it| it.starts_with("Samba"));
    Some(Place::Ad(ad::Place::new(
        domain.clone(),
        number.parse().ok()?,
        is_samba,
    )))
}

/// It differs after a write. It is cheaper than a marker, and vouches for nothing.
pub async fn glance(connection: &mut Connection, bases: &[&str]) -> Result<String, Fault> {
    let wanted = [&[USN, CONTEXTS][..], &ds389::COUNTERS].concat();
    let root = ask(connection, "", &wanted).await?.unwrap_or_default();
    let mut values = Vec::from_iter(
        root.attributes()
            .flat_map(|it| it.1)
            .map(|it| it.escape_ascii().to_string()),
    );
    if root.values(USN).next().is_none() {
        for context in contexts(&root, bases).unwrap_or_default() {
            values.extend(context_csns(connection, &context, &mut Position::default()).await?);
        }
    }
    Ok(values.join(" "))
}

/// Also of a replica that has no marker, since replication keeps its `contextCSN`.
pub async fn position(connection: &mut Connection, bases: &[&str]) -> Result<Position, Fault> {
    let root = ask(connection, "", &[CONTEXTS]).await?.unwrap_or_default();
    let mut position = Position::of(connection.peer());
    for context in contexts(&root, bases).unwrap_or_default() {
        context_csns(connection, &context, &mut position).await?;
    }
    Ok(position)
}

/// One for each server that takes writes. They are noted in `position`.
async fn context_csns(
    connection: &mut Connection,
    context: &str,
    position: &mut Position,
) -> Result<BTreeSet<String>, Fault> {
    let entry = ask(connection, context, &[CONTEXT_CSN, ENTRY_UUID])
        .await?
        .unwrap_or_default();
    let numbers = BTreeSet::from_iter(entry.texts(CONTEXT_CSN).map(String::from));
    if let Some(suffix) = entry
        .texts(ENTRY_UUID)
        .next()
        .filter(|_| !numbers.is_empty())
    {
        position.suffixes.insert(suffix.into(), numbers.clone());
    }
    Ok(numbers)
}

/// slapd keeps `contextCSN` in memory. After a crash it goes on from the value that it last saved,
/// whatever was written since, so the value counts only within one run of the server. slapd gives
/// the start of that run as the time when its schema was made.
async fn start_time(connection: &mut Connection, root: &Entry) -> Result<Option<Timestamp>, Fault> {
    let Some(subschema) = root.texts(SUBSCHEMA).next() else {
        return Ok(None);
    };
    let entry = ask(connection, &subschema, &[CREATED])
        .await?
        .unwrap_or_default();
    let created = entry.texts(CREATED).next();
    let created = created.and_then(|it| DateTime::strptime(TIME, it.strip_suffix('Z')?).ok());
    Ok(created.and_then(|it| Offset::UTC.to_timestamp(it).ok()))
}

/// The suffixes that hold a base, or lie below one. `None` if a base is in none.
fn contexts(root: &Entry, bases: &[&str]) -> Option<BTreeSet<String>> {
    let all = Vec::from_iter(root.texts(CONTEXTS).map(String::from));
    let mut contexts = BTreeSet::new();
    for base in bases {
        contexts.insert(holder(&all, base)?.clone());
        contexts.extend(all.iter().filter(|it| dn::is_below(it, base)).cloned());
    }
    Some(contexts)
}

fn holder<'a>(contexts: &'a [String], base: &str) -> Option<&'a String> {
    let holds_it = |it: &&String| dn::handle(it) == dn::handle(base) || dn::is_below(base, it);
    contexts.iter().filter(holds_it).max_by_key(|it| it.len())
}

/// A server need not tell.
pub async fn ask(
    connection: &mut Connection,
    dn: &str,
    attributes: &[&str],
) -> Result<Option<Entry>, Fault> {
    match connection.entry(dn, attributes).await {
        Err(Fault::Refused { .. }) => Ok(None),
        answer => answer,
    }
}
