//! The users to whom a line of the shadow or sshkey map belongs.

use foldhash::HashMap;
use sup_model::checked::fold_case;
use sup_model::findings::Problem;
use sup_model::records::RawUser;

/// Each gets its own copy of the keys, so without a limit two small maps could multiply.
const MOST_NAMESAKES: usize = 10;

/// By folded name. Duplicates are left for `admit` to judge.
pub(crate) fn users_by_name(users: &mut [RawUser]) -> HashMap<String, Vec<&mut RawUser>> {
    let mut by_name =
        HashMap::<_, Vec<_>>::with_capacity_and_hasher(users.len(), Default::default());
    for user in users {
        by_name
            .entry(fold_case(&user.name).into())
            .or_default()
            .push(user);
    }
    for namesakes in by_name.values_mut().filter(|it| it.len() > MOST_NAMESAKES) {
        for user in namesakes.iter_mut() {
            user.flaw = Some(Problem::ManyNamesakes(MOST_NAMESAKES).into());
        }
        namesakes.truncate(1);
    }
    by_name
}
