//! LDAP filters as text.

/// On one line and in its parentheses, which libldap lets one leave out.
pub fn tidy(filter: &str) -> String {
    let filter: String = filter.lines().map(str::trim).collect();
    if filter.starts_with('(') {
        filter
    } else {
        format!("({filter})")
    }
}

/// One filter of tidy ones. SSSD pastes its own into an `&`, so there `(a=1)(b=2)` is one too.
pub fn all_of(filters: &[String]) -> String {
    let all = format!("(&{})", filters.concat());
    match conditions(&all)[..] {
        [only] => only.into(),
        _ => all,
    }
}

/// The terms of a tidy filter that must all hold: those of its `&`, or else itself.
pub fn conditions(filter: &str) -> Vec<&str> {
    let Some(terms) = filter
        .strip_prefix("(&")
        .and_then(|it| it.strip_suffix(')'))
    else {
        return vec![filter];
    };
    let (mut found, mut depth, mut start) = (Vec::new(), 0_usize, 0);
    for (at, c) in terms.char_indices() {
        match (c, depth) {
            ('(', 0) => (start, depth) = (at, 1),
            ('(', _) => depth += 1,
            (')', 0) => return vec![filter],
            (')', 1) => {
                found.push(&terms[start..=at]);
                depth = 0;
            }
            (')', _) => depth -= 1,
            _ => {}
        }
    }
    if depth == 0 { found } else { vec![filter] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_outer_and_is_split() {
        assert_eq!(
            conditions("(&(a=1)(|(b=2)(c=3)))"),
            ["(a=1)", "(|(b=2)(c=3))"]
        );
        for whole in ["(|(a=1)(b=2))", "(&(a=1)))", "(&((a=1))"] {
            assert_eq!(conditions(whole), [whole]);
        }
    }
}
