//! The users to whom a line of the shadow or sshkey map belongs.

use sup_io::text::Text;
use sup_model::checked::fold_case;
use sup_model::findings::Problem;
use sup_model::index::Index;
use sup_model::records::RawUser;

/// Each gets its own copy of the keys, so without a limit two small maps could multiply.
const MOST_NAMESAKES: usize = 10;

/// Their places, by folded name. Duplicates are left for `admit` to judge.
pub(crate) fn users_by_name(users: &mut [RawUser]) -> Index<Text, usize> {
    let index = |users: &[RawUser], is_left_out: &[bool]| {
        let kept = users.iter().enumerate().filter(|it| !is_left_out[it.0]);
        Index::from_iter(kept.map(|(place, it)| (Text::from(fold_case(&it.name)), place)))
    };
    let mut is_left_out = vec![false; users.len()];
    let by_name = index(users, &is_left_out);
    let namesakes = by_name.shared().map(Vec::from_iter);
    for crowd in namesakes.filter(|it| it.len() > MOST_NAMESAKES) {
        for &place in &crowd {
            users[place].flaw = Some(Problem::ManyNamesakes(MOST_NAMESAKES).into());
            is_left_out[place] = place != crowd[0];
        }
    }
    match is_left_out.contains(&true) {
        true => index(users, &is_left_out),
        false => by_name,
    }
}
