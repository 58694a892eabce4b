//! `enforce_groups`: does what `groups=a,b` asks of the server, where the server does not.
//!
//! It goes by the server's own groups, so it holds for one that no node could publish, such as `admin`.

use sup_engine::Progress;
use sup_io::text::Printable;
use sup_model::checked::fold_case;

use super::attributes::{Group, User, id_of};
use super::error::{ScimError, if_supported};
use super::join;
use super::members::NO_SUCH_GROUP;
use super::paging::Pager;
use super::parameters::GROUPS;
use super::session::Session;
use super::settings::Endpoint;

pub struct Choice<'a> {
    /// For each user.
    is_chosen: Vec<bool>,
    /// The names that no group has, or several.
    unclear: Vec<&'a str>,
}

impl<'a> Choice<'a> {
    pub fn new(names: &'a [String], users: &[User], groups: &[Group]) -> Self {
        let (mut places, mut unclear) = (Vec::new(), Vec::new());
        for name in names {
            match only_group_named(name, groups) {
                Some(place) => places.push(place),
                None => unclear.push(name.as_str()),
            }
        }
        let is_chosen = join::are_within(users, groups, places);
        Self { is_chosen, unclear }
    }

    pub fn has_everyone(&self) -> bool {
        !self.is_chosen.contains(&false)
    }

    pub fn apply(self, users: &mut Vec<User>, progress: &Progress) {
        for name in self.unclear {
            progress.warn(format_args!(
                "the server ignores groups=, and no single group of its own is called {}, so that name \
                 lets nobody in. Correct it in the parameters for users",
                Printable(name)
            ));
        }
        let mut is_chosen = self.is_chosen.into_iter();
        users.retain(|_| is_chosen.next() == Some(true));
    }
}

/// By id, or else by `displayName`, or else by the name that nodes would show.
fn only_group_named(name: &str, groups: &[Group]) -> Option<usize> {
    let folded = fold_case(name);
    let ways: [&dyn Fn(&Group) -> bool; 3] = [
        &|group| group.id.as_deref() == Some(name),
        &|group| fold_case(&group.display_name) == folded,
        &|group| fold_case(&group.record.name) == folded,
    ];
    let mut found = (ways.iter())
        .map(|is_it| Vec::from_iter((0..groups.len()).filter(|&place| is_it(&groups[place]))));
    match found.find(|places| !places.is_empty())?[..] {
        [only] => Some(only),
        _ => None,
    }
}

/// A server that heeds `groups=` has no users for a group that does not exist, or refuses its name.
pub async fn is_made_by_server(
    session: &Session<'_>,
    users: &Endpoint,
    progress: &Progress,
) -> Result<bool, ScimError> {
    let has_any = async |url| {
        let pager = Pager {
            session,
            url,
            page_size: users.page_size,
            concurrency: 1,
            convert: &id_of,
            progress,
        };
        if_supported(pager.has_any().await)
    };
    let mut others = users.parameters.clone();
    others.take(GROUPS);
    let of_no_group = (others.added_to(users.url.clone())).with_parameter(GROUPS, NO_SUCH_GROUP);
    Ok(match has_any(of_no_group).await? {
        Some(has_any) => !has_any,
        // The refusal must be of the name, and not of this way to ask.
        None => has_any(users.parameters.added_to(users.url.clone())).await? == Some(true),
    })
}
