//! The first half of a run: from the source to the next generation, with nothing written.

use std::collections::HashSet;

use jiff::Timestamp;
use sup_cache::{Cache, Contents};

use crate::access::{LocalAccounts, Node};
use crate::admit::{Admission, Admitted};
use crate::checked::Day;
use crate::config::Config;
use crate::console::Console;
use crate::directory::{Directory, Standing};
use crate::error::Error;
use crate::findings::Finding;
use crate::generation::Generation;
use crate::ledger::{Book, Ledger};
use crate::node::homes;
use crate::store::Store;
use crate::target::Fetched;

pub struct Built {
    pub next: Generation,
    pub directory: Directory,
    pub findings: Vec<Finding>,
    /// The users in `next`, less the leavers who are kept parked.
    pub current_users: usize,
    /// Up to date with `next`, and to be committed before that is put in place.
    pub ledger: Option<Ledger>,
}

impl Built {
    pub fn fetched(&self) -> Fetched<'_> {
        Fetched {
            directory: &self.directory,
            findings: &self.findings,
        }
    }
}

pub fn build(config: &Config, store: &Store, console: Console) -> Result<Built, Error> {
    if config.source.asks_for_groups_only() && config.access.admits_everyone() {
        console.warn(
            "[source] users_parameters holds groups=, but a server may ignore that and send \
             everyone. Name those groups in [access] login too",
        );
    }
    let mut ledger = config
        .accounts
        .ledger
        .then(|| Ledger::open(store))
        .transpose()?;
    if ledger
        .as_ref()
        .is_some_and(|it| it.book.notes.awaits_import)
    {
        console.warn(
            "the ledger was missing beside a cache, so leavers' ids are no longer reserved, and the \
             pool gives out none. Run `sup-builder ids import` on an `ids export` or, without one, \
             `sup-builder show passwd | sup-builder ids import -`",
        );
    }
    let local = LocalAccounts::read()?;
    let mut blank = Book::default();
    let book = ledger
        .as_mut()
        .map_or(&mut blank, |ledger| &mut ledger.book);
    let Admitted {
        directory,
        mut findings,
        ..
    } = fetch_and_admit(config, store, &local, book, console)?;
    let contents = node_view(config, &local, &directory, &mut findings);
    let leavers = directory
        .users
        .iter()
        .filter(|it| it.standing == Standing::Left);
    let leavers: HashSet<&str> = leavers.map(|it| it.name.as_str()).collect();
    let current_users = contents
        .users
        .iter()
        .filter(|it| !leavers.contains(it.name))
        .count();
    let next = Generation::encode(&contents)?;
    findings.sort_unstable();
    Ok(Built {
        next,
        directory,
        findings,
        current_users,
        ledger,
    })
}

pub fn fetch_and_admit(
    config: &Config,
    store: &Store,
    local: &LocalAccounts,
    book: &mut Book,
    console: Console,
) -> Result<Admitted, Error> {
    let raw = config.source.fetch(&console.progress())?;
    let live = store.live().ok().flatten();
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

pub fn node_view<'a>(
    config: &'a Config,
    local: &'a LocalAccounts,
    directory: &'a Directory,
    findings: &mut Vec<Finding>,
) -> Contents<'a> {
    let node = Node {
        access: &config.access,
        rules: &config.accounts,
        local,
        sudo_group: config.node.sudo_group.as_ref(),
        is_unsafe_home: if config.node.switches.homes && config.accounts.home.is_none() {
            homes::would_endanger
        } else {
            |_| false
        },
        today: Day::today(),
    };
    node.view(directory, findings)
}
