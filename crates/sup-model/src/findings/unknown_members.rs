//! The members of a group that match no record.

use std::fmt;

use serde::{Deserialize, Serialize};
use sup_io::text::{Printable, counted};

use crate::checked::fold_case;

/// How many a warning names.
const EXAMPLES: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct UnknownMembers {
    count: usize,
    /// Sorted. Only the first few, once shortened.
    members: Vec<Box<str>>,
}

impl UnknownMembers {
    pub fn new(mut members: Vec<&str>) -> Option<Self> {
        members.sort_unstable();
        members.dedup();
        (!members.is_empty()).then(|| Self {
            count: members.len(),
            members: members.into_iter().map(Box::from).collect(),
        })
    }

    /// A filter may leave out most of a directory, and a run keeps its findings for the next.
    pub fn shorten(&mut self) {
        self.members.truncate(EXAMPLES);
        self.members.shrink_to_fit();
    }

    /// The one that looks like `name`: by itself, by the start of its DN, or by its address.
    pub fn like(&self, name: &str) -> Option<&str> {
        let name = fold_case(name);
        self.members.iter().map(|it| &**it).find(|member| {
            let first_value = member.split([',', '+']).next();
            let first_value = first_value.and_then(|it| Some(it.split_once('=')?.1));
            let forms = [Some(*member), first_value, member.split('@').next()];
            (forms.into_iter().flatten()).any(|it| fold_case(it.trim()) == name)
        })
    }

    /// One sentence for all groups, each of which comes with its name.
    pub(super) fn summary(groups: &[(&str, &Self)]) -> String {
        let count: usize = groups.iter().map(|(_, it)| it.count).sum();
        let examples = groups.iter().flat_map(|(group, unknown)| {
            (unknown.members.iter())
                .map(|it| format!("\"{}\" in \"{}\"", Printable(it), Printable(group)))
        });
        let examples = Vec::from_iter(examples.take(EXAMPLES)).join(", ");
        let rest = match count > EXAMPLES {
            true => ", and more that `sync --dry-run` lists",
            false => "",
        };
        let members = counted(count, "group member");
        format!(
            "{members} {} nobody in the source: {examples}{rest}",
            verb(count)
        )
    }
}

impl fmt::Display for UnknownMembers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, verb) = (self.count, verb(self.count));
        write!(
            f,
            "{} {verb} nobody in the source",
            counted(count, "member")
        )?;
        for (place, member) in self.members.iter().enumerate() {
            let separator = if place == 0 { ':' } else { ',' };
            write!(f, "{separator} \"{}\"", Printable(member))?;
        }
        match count > self.members.len() {
            true => f.write_str(", …"),
            false => Ok(()),
        }
    }
}

fn verb(count: usize) -> &'static str {
    if count == 1 { "matches" } else { "match" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_is_found_by_the_name_that_an_admin_would_ask_for() {
        let listed = vec!["uid=mir,ou=old,dc=x", "Guest@other.example", " a b"];
        let unknown = UnknownMembers::new(listed.clone()).unwrap();
        for (name, member) in ["MIR", "guest", "a b"].into_iter().zip(listed) {
            assert_eq!(unknown.like(name), Some(member));
            assert_eq!(unknown.like(member.trim()), Some(member));
        }
        assert_eq!(unknown.like("old"), None);
    }

    #[test]
    fn a_short_list_still_counts_them_all() {
        let mut unknown = UnknownMembers::new("g f e d c b a a".split(' ').collect()).unwrap();
        unknown.shorten();
        assert_eq!(
            unknown.to_string(),
            r#"7 members match nobody in the source: "a", "b", "c", "d", "e", …"#
        );
    }
}
