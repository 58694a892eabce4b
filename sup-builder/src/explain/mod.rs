//! Why a name does or does not resolve: what the cache has, what the ledger knows, and what a sync
//! would make of the source now. Whichever of the three cannot be read is said to be so, and the
//! others are still shown.

mod source;
mod stored;

use std::collections::BTreeSet;
use std::fmt::{Display, Write};

use crate::access::LocalAccounts;
use crate::build::{Intake, fetch, node_view, take_in};
use crate::checked::{Day, fold_case};
use crate::config::Config;
use crate::console::Console;
use crate::error::Error;
use crate::findings::IdField;
use crate::generation::View;
use crate::ledger::{Book, Ledger};
use crate::plan::Plan;
use crate::source::Projects;
use crate::store::Store;
use crate::target::{self, Fetched, Job};
use crate::text::Printable;
use source::Fresh;

/// The lines about one user or group.
#[derive(Default)]
struct Sheet(Vec<(&'static str, String)>);

impl Sheet {
    fn say(&mut self, label: &'static str, text: impl Display) {
        self.0.push((label, text.to_string()));
    }
}

/// A user or a group, with the names that it goes by here and in the source.
struct Subject {
    field: IdField,
    name: String,
    aliases: BTreeSet<String>,
}

impl Subject {
    fn new(field: IdField, name: &str, books: [&Book; 2]) -> Self {
        let holders = books
            .into_iter()
            .flat_map(|book| book.register(field).iter());
        let holders = holders.filter(|it| it.state.holds_name() && it.is_called(name));
        let names = holders
            .flat_map(|it| [&it.name, it.name_in_source()])
            .chain([name]);
        Self {
            field,
            name: name.into(),
            aliases: names.map(|it| fold_case(it).into()).collect(),
        }
    }

    fn is_called(&self, name: &str) -> bool {
        self.aliases.contains(&*fold_case(name))
    }
}

pub fn explain(
    wanted: &str,
    config: &Config,
    store: &Store,
    console: Console,
) -> Result<String, Error> {
    let mut trouble = Sheet::default();
    let local = LocalAccounts::read()?;
    let live = store
        .served()
        .map_err(|error| trouble.say("cache", error))
        .ok();
    let cache = live.as_ref().and_then(|live| {
        live.cache()
            .map_err(|error| trouble.say("cache", error))
            .ok()
    });
    let ledger = config.accounts.ledger.then(|| {
        Ledger::open(store)
            .map_err(|error| trouble.say("ledger", error))
            .ok()
    });
    let book = ledger
        .flatten()
        .map(|ledger| ledger.book)
        .unwrap_or_default();

    let (mut next_book, mut projects) = (book.clone(), Projects::new());
    let admitted = fetch(config, None, store, console).and_then(|mut intake| {
        if let Intake::Records(raw) = &mut intake {
            projects = std::mem::take(&mut raw.projects);
        }
        take_in(intake, config, store, &local, &mut next_book, console)
    });
    let mut would_fail = |error: &dyn std::fmt::Display| {
        trouble.say("source", format_args!("a sync would fail: {error}"))
    };
    let admitted = admitted.map_err(|error| would_fail(&error)).ok();
    let fresh = admitted.as_ref().and_then(|(admitted, received)| {
        let config = received.as_ref().map_or(config, |it| &it.config);
        let mut findings = admitted.findings.clone();
        let contents = node_view(
            config,
            &local,
            &admitted.directory,
            Day::today(),
            &mut findings,
        );
        Some(Fresh {
            admitted,
            contents: contents.map_err(|error| would_fail(&error)).ok()?,
            findings,
            access: &config.access,
        })
    });

    let (view, plan) = (
        live.as_ref()
            .and_then(|it| View::open(it.bytes(), None).ok()),
        Plan::default(),
    );
    let job = view.as_ref().map(|view| Job {
        fetched: fresh.as_ref().map(|it| Fetched {
            directory: &it.admitted.directory,
            findings: &it.findings,
            projects: &projects,
            unsaved_book: Some(&next_book),
        }),
        ..Job::of_cache(view, &plan, store, None)
    });

    let mut sheets = Vec::new();
    for field in [IdField::Uid, IdField::Gid] {
        for name in names_for(wanted, field, [&book, &next_book], &local) {
            let (subject, mut sheet) = (
                Subject::new(field, &name, [&book, &next_book]),
                Sheet::default(),
            );
            stored::local_account(&subject, &local, &mut sheet);
            let is_cached = cache
                .as_ref()
                .map(|cache| stored::cache(&subject, cache, &mut sheet));
            stored::ledger(&subject, &book, &mut sheet);
            let is_in_source = fresh
                .as_ref()
                .map(|it| it.explain(&subject, cache.as_ref(), &mut sheet));
            if sheet.0.is_empty() {
                continue;
            }
            if is_cached == Some(false) {
                sheet.0.insert(0, ("cache", "not there".into()));
            }
            if is_in_source == Some(false) {
                sheet.say("source", NO_RECORD);
            }
            let in_target = match field {
                IdField::Uid => target::Subject::User(&name),
                IdField::Gid => target::Subject::Group(&name),
            };
            sheet.0.extend(
                job.iter()
                    .flat_map(|job| config.targets.explain(in_target, *job)),
            );
            sheets.push((
                format!("{} {}", field.holder_noun(), Printable(&name)),
                sheet,
            ));
        }
    }
    if sheets.is_empty() {
        let mut sheet = Sheet::default();
        sheet.say(
            "cache",
            "no user or group has that name or id, here or in the ledger",
        );
        fresh.iter().for_each(|_| sheet.say("source", NO_RECORD));
        sheets.push((Printable(wanted).to_string(), sheet));
    }
    sheets.extend((!trouble.0.is_empty()).then(|| ("not checked".into(), trouble)));
    Ok(render(&sheets))
}

const NO_RECORD: &str =
    "no record of that name. Check the spelling, the source, and its filters and bases";

/// `wanted` itself and, if it is a number, whoever holds that id.
fn names_for(
    wanted: &str,
    field: IdField,
    books: [&Book; 2],
    local: &LocalAccounts,
) -> BTreeSet<String> {
    let id = wanted.parse::<u32>().ok();
    let holders = books
        .into_iter()
        .flat_map(|book| book.register(field).iter());
    let names = holders
        .filter(|it| it.ids().any(|own| Some(own) == id))
        .map(|it| it.name.as_str());
    names
        .chain(id.and_then(|id| local.holder(field, id)))
        .chain([wanted])
        .map(String::from)
        .collect()
}

fn render(sheets: &[(String, Sheet)]) -> String {
    let mut text = String::new();
    for (heading, sheet) in sheets {
        let _ = writeln!(text, "{heading}");
        for (label, line) in &sheet.0 {
            let _ = writeln!(text, "  {:8}{line}", format!("{label}:"));
        }
    }
    text
}
