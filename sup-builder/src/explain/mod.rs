//! Why a name does or does not resolve: what the cache has, what the ledger knows, and what a sync
//! would make of the source now. Whichever of the three cannot be read is said to be so, and the
//! others are still shown.

mod source;
mod stored;

use std::collections::BTreeSet;
use std::fmt::{Display, Write};

use sup_engine::{Fetched, Live};
use sup_io::text::Printable;
use sup_model::checked::fold_case;
use sup_model::findings::IdField;
use sup_model::generation::View;
use sup_policy::ledger::Book;
use sup_policy::local_accounts::LocalAccounts;
use sup_policy::plan::Plan;
use sup_store::Ledger;

use crate::config::Config;
use crate::context::Context;
use crate::error::Error;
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

pub fn explain(wanted: &str, config: &Config, context: &Context) -> Result<String, Error> {
    let store = &context.store;
    let mut trouble = Sheet::default();
    let local = sup_engine::local_accounts()?;
    let live = store
        .served()
        .map_err(|error| trouble.say("cache", error))
        .ok();
    let cache = live.as_ref().and_then(|live| {
        live.cache()
            .map_err(|error| trouble.say("cache", error))
            .ok()
    });
    let ledger = config.settings.accounts.ledger.then(|| {
        Ledger::open(store)
            .map_err(|error| trouble.say("ledger", error))
            .ok()
    });
    let book = ledger
        .flatten()
        .map(|ledger| ledger.book)
        .unwrap_or_default();

    let mut next_book = book.clone();
    let admitted =
        (config.input.upstream()).preview(&context.engine.read_only(config), &mut next_book);
    let mut would_fail = |error: &dyn std::fmt::Display| {
        trouble.say("source", format_args!("a sync would fail: {error}"))
    };
    let admitted = admitted.map_err(|error| would_fail(&error)).ok();
    let fresh = admitted.as_ref().and_then(
        |sup_engine::Fresh {
             admitted, settings, ..
         }| {
            let mut findings = admitted.findings.clone();
            let contents = settings.view(
                &local,
                &admitted.directory,
                sup_engine::today(),
                &mut findings,
            );
            Some(Fresh {
                admitted,
                contents: contents.map_err(|error| would_fail(&error)).ok()?,
                findings,
                access: &settings.access,
            })
        },
    );

    let (view, plan) = (
        live.as_ref()
            .and_then(|it| View::open(it.bytes(), None).ok()),
        Plan::default(),
    );
    let fetched = fresh
        .as_ref()
        .zip(admitted.as_ref())
        .map(|(fresh, read)| Fetched {
            directory: &fresh.admitted.directory,
            findings: &fresh.findings,
            projects: &read.projects,
            unsaved_book: Some(&next_book),
        });
    let dry_run = view
        .as_ref()
        .map(|view| Live::of_cache(view, &plan, store, None).previewing(fetched));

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
                IdField::Uid => sup_engine::Subject::User(&name),
                IdField::Gid => sup_engine::Subject::Group(&name),
            };
            for target in config.settings.targets.iter() {
                let lines = dry_run.iter().flat_map(|it| target.explain(in_target, *it));
                sheet.0.extend(lines.map(|line| (target.name(), line)));
            }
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
