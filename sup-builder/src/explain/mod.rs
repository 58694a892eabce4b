//! Why a name does or does not resolve: what the cache has, what the ledger knows, and what a sync
//! would make of the source now. Whichever of the three cannot be read is said to be so, and the
//! others are still shown.

mod explanation;
mod source;
mod stored;
mod subject;

use std::collections::BTreeSet;
use std::fmt::Write;

use sup_engine::{Fetched, Live};
use sup_io::text::Printable;
use sup_model::findings::IdField;
use sup_model::generation::View;
use sup_policy::ledger::Book;
use sup_policy::local_accounts::LocalAccounts;
use sup_policy::plan::Plan;
use sup_store::Ledger;

use crate::config::Config;
use crate::context::Context;
use crate::error::Error;
use explanation::Explanation;
use source::Fresh;
use subject::Subject;

pub fn explain(wanted: &str, config: &Config, context: &Context) -> Result<String, Error> {
    let store = &context.store;
    let mut trouble = Explanation::default();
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
                sup_engine::now(),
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
            access: fresh.access,
            unsaved_book: Some(&next_book),
        });
    let dry_run = view
        .as_ref()
        .map(|view| Live::of_cache(view, &plan, store, None).previewing(fetched));

    let mut explanations = Vec::new();
    for field in [IdField::Uid, IdField::Gid] {
        for name in names_for(wanted, field, [&book, &next_book], &local) {
            let (subject, mut explanation) = (
                Subject::new(field, &name, [&book, &next_book]),
                Explanation::default(),
            );
            stored::local_account(&subject, &local, &mut explanation);
            let is_cached = cache
                .as_ref()
                .map(|cache| stored::cache(&subject, cache, &mut explanation));
            stored::ledger(&subject, &book, &mut explanation);
            let is_in_source = fresh
                .as_ref()
                .map(|it| it.explain(&subject, cache.as_ref(), &mut explanation));
            if explanation.0.is_empty() {
                continue;
            }
            if is_cached == Some(false) {
                explanation.0.insert(0, ("cache", "not there".into()));
            }
            if is_in_source == Some(false) {
                explanation.say("source", NO_RECORD);
            }
            let in_target = match field {
                IdField::Uid => sup_engine::Subject::User(&name),
                IdField::Gid => sup_engine::Subject::Group(&name),
            };
            for target in config.settings.targets.iter() {
                let lines = dry_run.iter().flat_map(|it| target.explain(in_target, *it));
                explanation
                    .0
                    .extend(lines.map(|line| (target.name(), line)));
            }
            explanations.push((
                format!("{} {}", field.holder_noun(), Printable(&name)),
                explanation,
            ));
        }
    }
    if explanations.is_empty() {
        let mut explanation = Explanation::default();
        explanation.say(
            "cache",
            "no user or group has that name or id, here or in the ledger",
        );
        fresh
            .iter()
            .for_each(|_| explanation.say("source", NO_RECORD));
        explanations.push((Printable(wanted).to_string(), explanation));
    }
    explanations.extend((!trouble.0.is_empty()).then(|| ("not checked".into(), trouble)));
    Ok(render(&explanations))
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

fn render(explanations: &[(String, Explanation)]) -> String {
    let mut text = String::new();
    for (heading, explanation) in explanations {
        let _ = writeln!(text, "{heading}");
        for (label, line) in &explanation.0 {
            let _ = writeln!(text, "  {:8}{line}", format!("{label}:"));
        }
    }
    text
}
