//! What a node of release 0.1.0 lacks of the locks and grants.

use sup_io::text::some_of;
use sup_model::overrides::{Effect, Overrides};

pub fn of(list: &Overrides) -> impl Iterator<Item = String> {
    let whom = |is_meant: fn(&Effect) -> bool| {
        let meant = list.iter().filter(|it| is_meant(&it.effect));
        Vec::from_iter(meant.map(|it| it.name.as_str()))
    };
    let lacks = [
        (
            whom(Effect::is_grant),
            "knows no grants, so it gives none to",
        ),
        (
            whom(|it| *it == Effect::Lock { ends_work: true }),
            "knows no --end, so only its own end_processes ends the processes of",
        ),
    ];
    let lacks = lacks.into_iter().filter(|(names, _)| !names.is_empty());
    lacks.map(|(names, lack)| {
        let names = some_of(&names);
        format!("if you still have nodes of 0.1.0, upgrade them: 0.1.0 {lack} {names}")
    })
}
