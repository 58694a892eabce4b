//! netgroup(5): a name, then triples and the names of other netgroups.

use sup_model::findings::{Finding, Kind, Problem};
use sup_model::origin::Origin;
use sup_model::records::RawNetgroup;

use super::form;
use super::line::Line;

pub fn parse<'a>(
    lines: impl Iterator<Item = Line<'a>>,
) -> impl Iterator<Item = Result<RawNetgroup, Finding>> {
    let mut lines = lines.peekable();
    std::iter::from_fn(move || {
        let mut line = lines.next()?;
        let (origin, mut text) = (line.origin.clone(), String::new());
        // A backslash joins only the very next line, or a stray one would swallow a netgroup.
        while let Some(start) = line.text.strip_suffix('\\') {
            text.extend([start, " "]);
            match lines.next_if(|next| follows(&line.origin, &next.origin)) {
                Some(next) => line = next,
                None => line.text = "",
            }
        }
        Some(netgroup(origin, &(text + line.text)))
    })
}

fn follows(line: &Origin, next: &Origin) -> bool {
    matches!((line, next), (Origin::Line { number: a, .. }, Origin::Line { number: b, .. }) if a + 1 == *b)
}

fn netgroup(origin: Origin, text: &str) -> Result<RawNetgroup, Finding> {
    let (name, mut rest) = word(text);
    let (mut triples, mut netgroups) = (Vec::new(), Vec::new());
    while !rest.is_empty() && !rest.starts_with('#') {
        if !rest.starts_with('(') {
            let (nested, after) = word(rest);
            netgroups.push(nested.into());
            rest = after;
        } else if let Some((inner, after)) = rest.split_once(')') {
            triples.push(format!("{inner})"));
            rest = after.trim_start();
        } else {
            let problem = Problem::Malformed(form::NETGROUP.into());
            return Err(Finding::new(Kind::Netgroup, name, problem).at(origin));
        }
    }
    Ok(RawNetgroup {
        origin,
        name: name.into(),
        triples,
        netgroups,
    })
}

fn word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}
