//! A group map that is cut within its last member names somebody else: `u0,u12` becomes `u0,u1`.

use std::collections::BTreeMap;

use sup_engine::Context;
use sup_io::text::{self, Printable, lossy};
use sup_model::checked::fold_case;
use sup_model::map_format::Map;

use super::error::MapError;
use super::form;
use super::line::from_last;

/// Editors leave the last newline out too, so it takes the live cache to tell a cut from a change.
pub fn check(map: Map, place: &str, text: &str, cx: &Context<'_>) -> Result<(), MapError> {
    let is_due = map == Map::Group && !cx.options.force;
    let Some((group, members)) = is_due.then(|| open_ended(text)).flatten() else {
        return Ok(());
    };
    let former = || {
        let live = cx.store.live().ok()??;
        let group = live
            .cache()
            .ok()?
            .groups()
            .by_name(group.as_bytes())
            .ok()??;
        Some(Vec::from_iter(
            group.members().ok()?.map(|it| lossy(it).into_owned()),
        ))
    };
    let former = former().unwrap_or_default();
    cut_from(members, &former).map_or(Ok(()), |whole| {
        Err(MapError {
            place: place.into(),
            why: format!(
                "it stops within the name of {}, a member of {}, so it may be cut short. Write it \
                 again, and end it with a newline",
                Printable(whole),
                Printable(group)
            ),
        })
    })
}

/// The name and members of the last group, if no newline or an error text follows them.
fn open_ended(map: &str) -> Option<(&str, &str)> {
    let mut has_ended = true;
    let lines = from_last(map).enumerate();
    let lines = lines.filter_map(|(place, it)| Some((place, text::content_lines(it).next()?.1)));
    for (place, line) in lines {
        match form::group(line).filter(|[_, _, gid, _]| form::is_id_or_empty(gid)) {
            Some([name, _, _, members]) => {
                return (place == 0 || !has_ended).then_some((name, members));
            }
            None => has_ended = false,
        }
    }
    None
}

/// The former member who has gone, and whose name begins with that of a new last one.
fn cut_from<'a>(members: &str, former: &'a [String]) -> Option<&'a str> {
    let members = || members.split(',').map(|it| fold_case(it.trim()));
    let last = members().next_back().filter(|it| !it.is_empty())?;
    if former.iter().any(|it| fold_case(it) == last) {
        return None;
    }
    let longer = former.iter().map(|it| (fold_case(it), it.as_str()));
    let mut gone = BTreeMap::from_iter(longer.filter(|it| it.0.starts_with(&*last)));
    for member in members() {
        gone.remove(&member);
    }
    gone.into_values().next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_is_open_ended_without_a_newline_or_before_an_error_text() {
        for tail in ["", "\nFatal error: timeout\n", "\r\n<br />\r\n"] {
            let map = format!("a:x:1:\nb:x:2:u0,u1{tail}");
            assert_eq!(open_ended(&map), Some(("b", "u0,u1")), "{tail}");
        }
        for whole in ["b:x:2:u1\n", "b:x:2:u1\r\n\n# end", "junk\nb:x:2:u1\n", ""] {
            assert_eq!(open_ended(whole), None, "{whole}");
        }
    }

    #[test]
    fn only_a_new_last_member_in_place_of_a_longer_one_is_a_cut() {
        let former = ["u0", "u12"].map(String::from);
        assert_eq!(cut_from("u0,u1", &former), Some("u12"));
        for change in ["u0,u12", "u0", "u0,", "u0,u12,u1", "u1,u0", "u0,u2"] {
            assert_eq!(cut_from(change, &former), None, "{change}");
        }
    }
}
