//! The first half of a run: from the source to the next generation, with nothing changed.

use std::collections::HashSet;
use std::mem;

use jiff::Timestamp;
use sup_cache::{Cache, Contents};

use crate::access::{LocalAccounts, Node};
use crate::admit::{Accounts, Admission, Admitted};
use crate::checked::Day;
use crate::config::Config;
use crate::console::Console;
use crate::directory::{Directory, Standing};
use crate::error::Error;
use crate::findings::Finding;
use crate::generation::Generation;
use crate::ledger::{Book, Ledger, Prepared};
use crate::memory;
use crate::nesting::TooManyMemberships;
use crate::node::homes;
use crate::parallel::side_by_side;
use crate::snapshot::Flaw;
use crate::source::snapshot::{Delivery, Subscription};
use crate::source::{Origin, Projects, RawRecords, Source, Version};
use crate::store::{Store, Writer};
use crate::target::Fetched;

pub struct Built {
    pub next: Generation,
    pub directory: Directory,
    pub findings: Vec<Finding>,
    pub projects: Projects,
    pub version: Option<Version>,
    /// The users in `next`, less the leavers who are kept parked.
    pub current_users: usize,
    /// Up to date with `next`, and to be committed before that is put in place.
    pub ledger: Option<Prepared>,
    /// In its place, where there is no right to write.
    pub unsaved_book: Option<Book>,
    pub received: Option<Received>,
}

/// What a source has given.
pub enum Intake<'a> {
    Records(RawRecords),
    Snapshot(&'a Subscription, Box<Delivery>),
}

/// A snapshot, and the configuration under its defaults.
pub struct Received {
    pub delivery: Delivery,
    pub defaults: String,
    pub config: Config,
}

impl Built {
    pub fn fetched(&self) -> Fetched<'_> {
        Fetched {
            directory: &self.directory,
            findings: &self.findings,
            projects: &self.projects,
            unsaved_book: self.unsaved_book.as_ref(),
        }
    }
}

/// `polled` is a snapshot that the caller has already asked for.
pub fn build(
    config: &Config,
    polled: Option<Delivery>,
    store: &Store,
    writer: Option<&Writer>,
    console: Console,
) -> Result<Built, Error> {
    if config.source.asks_for_groups_only() && config.access.admits_everyone() {
        console.warn(
            "[source] users_parameters holds groups=, but a server may ignore that and send \
             everyone. Name those groups in [access] login too",
        );
    }
    memory::tune();
    let has_ledger = config.accounts.ledger;
    let (intake, ledger) = side_by_side(
        || fetch(config, polled, store, console),
        || has_ledger.then(|| Ledger::open(store)),
    );
    let mut ledger = ledger.transpose()?;
    (ledger.iter_mut()).try_for_each(|it| check_continuity(it, config, console))?;
    let (mut intake, local, mut blank) = (intake?, LocalAccounts::read()?, Book::default());
    let (projects, version) = match &mut intake {
        Intake::Records(raw) => (mem::take(&mut raw.projects), raw.version.take()),
        Intake::Snapshot(..) => Default::default(),
    };
    let book = ledger.as_mut().map_or(&mut blank, |it| &mut it.book);
    let (admitted, received) = take_in(intake, config, store, &local, book, console)?;
    let (directory, mut findings) = admitted.without_origins();

    let unsaved_book = ledger.take_if(|_| writer.is_none()).map(|it| it.book);
    let config = received.as_ref().map_or(config, |it| &it.config);
    let prepare = || {
        let prepared = ledger
            .zip(writer)
            .map(|(ledger, writer)| ledger.prepare(writer));
        memory::give_back();
        prepared
    };
    let view = || node_view(config, &local, &directory, Day::today(), &mut findings);
    // The book is freed before the cache takes its room.
    let (contents, ledger) = side_by_side(view, prepare);
    let contents = contents?;
    let (next, current_users) = (
        Generation::encode(&contents)?,
        current_users(&directory, &contents),
    );
    drop(contents);
    memory::give_back();
    findings.sort_unstable();
    Ok(Built {
        next,
        directory,
        findings,
        projects,
        version,
        current_users,
        ledger: ledger.transpose()?,
        unsaved_book,
        received,
    })
}

fn current_users(directory: &Directory, contents: &Contents<'_>) -> usize {
    let leavers = directory
        .users
        .iter()
        .filter(|it| it.standing == Standing::Left);
    let leavers: HashSet<&str> = leavers.map(|it| it.name.as_str()).collect();
    let users = contents.users.iter();
    users
        .filter(|it| leavers.is_empty() || !leavers.contains(it.name))
        .count()
}

fn check_continuity(ledger: &mut Ledger, config: &Config, console: Console) -> Result<(), Error> {
    if ledger.is_new() && config.accounts.gives_ids_or_names() {
        ledger.book.notes.awaits_import |= config.targets.have_published()?;
    }
    if ledger.book.notes.awaits_import {
        console.warn(
            "the ledger was missing beside a cache or a snapshot, so leavers' ids are no longer \
             reserved, and the pool gives out none. Run `sup-builder ids import` on an `ids export` \
             or, without one, `sup-builder show passwd | sup-builder ids import -`",
        );
    }
    Ok(())
}

pub fn fetch<'a>(
    config: &'a Config,
    polled: Option<Delivery>,
    store: &Store,
    console: Console,
) -> Result<Intake<'a>, Error> {
    Ok(match &config.source {
        Source::Records(source) => Intake::Records(source.fetch(&console.progress())?),
        Source::Pushed(source) => Intake::Records(source.records(store)?),
        Source::Snapshot(subscription) => {
            let delivery = polled.map_or_else(|| subscription.poll(store, console), Ok)?;
            Intake::Snapshot(subscription, delivery.into())
        }
    })
}

/// The directory as the source has it.
pub fn take_in(
    intake: Intake<'_>,
    config: &Config,
    store: &Store,
    local: &LocalAccounts,
    book: &mut Book,
    console: Console,
) -> Result<(Admitted, Option<Received>), Error> {
    match intake {
        Intake::Records(raw) => Ok((admit(raw, config, store, local, book)?, None)),
        Intake::Snapshot(subscription, delivery) => {
            let (admitted, received) = receive(subscription, *delivery, config, store, console)?;
            Ok((admitted, Some(received)))
        }
    }
}

fn admit(
    raw: RawRecords,
    config: &Config,
    store: &Store,
    local: &LocalAccounts,
    book: &mut Book,
) -> Result<Admitted, Error> {
    let live = config
        .accounts
        .gives_ids_or_names()
        .then(|| store.live().ok()?)
        .flatten();
    let cache = live.as_ref().and_then(|live| live.cache().ok());
    let has_id = |cache: &Cache<'_>, id| {
        matches!(cache.user_by_uid(id), Ok(Some(_)))
            || matches!(cache.group_by_gid(id), Ok(Some(_)))
    };
    let admission = Admission {
        rules: &config.accounts,
        local,
        is_published: &|id| cache.as_ref().is_some_and(|cache| has_id(cache, id)),
        now: Timestamp::now().as_second(),
    };
    Ok(admission.admit(raw, book)?)
}

fn receive(
    subscription: &Subscription,
    mut delivery: Delivery,
    own: &Config,
    store: &Store,
    console: Console,
) -> Result<(Admitted, Received), Error> {
    let contents = subscription.open(&mut delivery, store, console)?;
    let config = own.under(&contents.defaults);
    let config = config.map_err(|error| delivery.flawed(Flaw::BadDefaults(error.into())))?;
    let directory = with_own_homes(contents.directory, &config.accounts);
    let admitted = Admitted {
        user_origins: vec![Some(Origin::Snapshot); directory.users.len()],
        group_origins: vec![Some(Origin::Snapshot); directory.groups.len()],
        findings: Vec::new(),
        directory,
    };
    let defaults = contents.defaults;
    Ok((
        admitted,
        Received {
            delivery,
            defaults,
            config,
        },
    ))
}

/// A node's `[accounts] home` and `shell` override the publisher's.
pub fn with_own_homes(mut directory: Directory, rules: &Accounts) -> Directory {
    for user in &mut directory.users {
        rules
            .home
            .iter()
            .for_each(|home| user.home = home.expand(&user.name));
        rules
            .shell
            .iter()
            .for_each(|shell| user.shell = shell.clone());
    }
    directory
}

pub fn node_view<'a>(
    config: &'a Config,
    local: &'a LocalAccounts,
    directory: &'a Directory,
    today: Day,
    findings: &mut Vec<Finding>,
) -> Result<Contents<'a>, TooManyMemberships> {
    let makes_sources_homes = config.node.switches.homes && config.accounts.home.is_none();
    let node = Node {
        access: &config.access,
        rules: &config.accounts,
        local,
        sudo_group: config.node.sudo_group.as_ref(),
        is_unsafe_home: if makes_sources_homes {
            homes::would_endanger
        } else {
            |_| false
        },
        was_admitted_elsewhere: config.source.is_snapshot(),
        today,
    };
    node.view(directory, findings)
}
