//! The addition that says what is plain about refused records. A node that skips it ends fewer
//! processes, as release 0.1.0 does.

use bincode::config::standard;
use bincode::error::EncodeError;
use bincode::serde::encode_into_std_write;

use super::additions::{find, push, values};
use crate::directory::PlainFacts;

/// Each holds one folded name after another.
const NAMES: [&str; 4] = [
    "ended-refused-users",
    "ungrouped-refused-users",
    "unnested-refused-groups",
    "unreadable-groups",
];

pub fn append(facts: &PlainFacts, plain: &mut Vec<u8>) -> Result<(), EncodeError> {
    let sets = NAMES.iter().zip([
        &facts.ended_users,
        &facts.ungrouped_users,
        &facts.unnested_groups,
        &facts.unreadable_groups,
    ]);
    for (name, set) in sets.filter(|(_, set)| !set.is_empty()) {
        let mut content = Vec::new();
        for member in set {
            encode_into_std_write(member, &mut content, standard())?;
        }
        push(name, &content, plain)?;
    }
    Ok(())
}

pub fn among(additions: &[u8]) -> PlainFacts {
    let [
        ended_users,
        ungrouped_users,
        unnested_groups,
        unreadable_groups,
    ] = NAMES.map(|wanted| {
        values::<&str>(find(additions, wanted).unwrap_or_default())
            .map(String::from)
            .collect()
    });
    PlainFacts {
        ended_users,
        ungrouped_users,
        unnested_groups,
        unreadable_groups,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_facts_come_back_and_take_no_room_if_there_are_none() {
        let mut plain = Vec::new();
        append(&PlainFacts::default(), &mut plain).unwrap();
        assert!(plain.is_empty());
        let facts = PlainFacts {
            ended_users: ["ana".into(), "zoë".into()].into(),
            ungrouped_users: ["bo".into()].into(),
            unnested_groups: ["a b".into()].into(),
            unreadable_groups: ["lab".into()].into(),
        };
        append(&facts, &mut plain).unwrap();
        assert_eq!(among(&plain), facts);
    }
}
