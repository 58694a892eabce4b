//! The addition that takes back what the body says only for the sake of release 0.1.0, which has
//! no denials, no grants by name and no host rules.

use bincode::config::standard;
use bincode::error::EncodeError;
use bincode::serde::encode_to_vec;

use super::additions::{find, push, values};
use super::error::DecodeError;
use crate::directory::{Directory, Group, GroupIdentity, Standing, UserIndex};
use crate::tables::Table;

const NAME: &str = "access";
/// It is apart, so that only a reader that applies host rules lets those users back in.
/// It holds a list of their places.
const BY_HOST_RULES: &str = "host-rules-barred";

/// The true defaults, the users who were disabled, and the number of groups that were added.
type Content<'a> = (&'a str, Vec<UserIndex>, usize);

pub struct StandIn {
    pub defaults: String,
    /// Lists of people, which those defaults name as groups. Members ascend.
    pub groups: Vec<(String, Vec<UserIndex>)>,
    pub denied: Vec<UserIndex>,
    /// Those whom the host rules do not let in everywhere.
    pub barred: Vec<UserIndex>,
}

impl StandIn {
    /// Gives the addition that undoes it.
    pub(super) fn put_into(
        &self,
        directory: &mut Directory,
        true_defaults: &str,
    ) -> Result<Vec<u8>, EncodeError> {
        let [barred, disabled] = [&self.barred, &self.denied].map(|places| {
            let mut places = places.clone();
            places.retain(|&it| change(directory, it, Standing::Active, Standing::Inactive));
            places
        });
        // Of two groups with one name, a node takes the later. So the source cannot supply these.
        (directory.groups).extend(self.groups.iter().map(|(label, members)| Group {
            identity: GroupIdentity::Label(label.as_str().into()),
            may_grant: true,
            members: members.clone(),
            subgroups: Vec::new(),
        }));
        let content: Content<'_> = (true_defaults, disabled, self.groups.len());
        let mut addition = Vec::new();
        push(NAME, &encode_to_vec(content, standard())?, &mut addition)?;
        if !barred.is_empty() {
            push(
                BY_HOST_RULES,
                &encode_to_vec(barred, standard())?,
                &mut addition,
            )?;
        }
        Ok(addition)
    }
}

/// Gives the true defaults, if the body had others.
pub fn take_back<'a>(
    additions: &'a [u8],
    directory: &mut Directory,
) -> Result<Option<&'a str>, DecodeError> {
    let misfit = || DecodeError::Malformed("its [access] does not fit its users and groups".into());
    // Without the rules, nothing would keep them out.
    let has_rules = !directory.tables.encoded(Table::HostRules).is_empty();
    if let Some(content) = find(additions, BY_HOST_RULES) {
        let barred = values(content).next().filter(|_| has_rules);
        (barred.filter(|it: &Vec<UserIndex>| enable(it, directory))).ok_or_else(misfit)?;
    }
    let undone = find(additions, NAME).map(|content| {
        (values(content).next().and_then(|it| undo(it, directory))).ok_or_else(misfit)
    });
    undone.transpose()
}

fn enable(places: &[UserIndex], all: &mut Directory) -> bool {
    (places.iter()).all(|&place| change(all, place, Standing::Inactive, Standing::Active))
}

fn undo<'a>((defaults, disabled, added): Content<'a>, all: &mut Directory) -> Option<&'a str> {
    let count = all.groups.len().checked_sub(added)?;
    all.groups.truncate(count);
    let mut subgroups = all.groups.iter().flat_map(|it| &it.subgroups);
    let is_whole = subgroups.all(|&it| (it as usize) < count);
    (is_whole && enable(&disabled, all)).then_some(defaults)
}

pub(super) fn change(
    directory: &mut Directory,
    place: UserIndex,
    from: Standing,
    to: Standing,
) -> bool {
    let user = directory.users.get_mut(place as usize);
    let user = user.filter(|it| it.standing == from);
    user.map(|it| it.standing = to).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_that_does_not_fit_the_directory_is_refused() {
        let group = |subgroups| Group {
            identity: GroupIdentity::Label("g".into()),
            may_grant: true,
            members: Vec::new(),
            subgroups,
        };
        for (disabled, added, fits) in [
            (vec![], 1, true),
            (vec![], 2, false),
            (vec![], 4, false),
            (vec![0], 0, false),
        ] {
            let mut directory = Directory {
                groups: vec![group(vec![1]), group(vec![]), group(vec![])],
                ..Directory::default()
            };
            let content: Content<'_> = ("", disabled, added);
            let content = encode_to_vec(content, standard()).unwrap();
            let addition = encode_to_vec((NAME, content), standard()).unwrap();
            assert_eq!(take_back(&addition, &mut directory).is_ok(), fits);
        }
    }
}
