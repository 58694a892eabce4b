//! A search base as it is written: a DN, or SSSD's `dn?scope?filter` any number of times.

use serde::Deserialize;
use sup_net::ldap::{Filter, FilterError};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Depth {
    Sub,
    One,
    Base,
}

pub struct Bases(pub Vec<WrittenBase>);

#[derive(Default)]
pub struct WrittenBase {
    pub dn: String,
    /// What follows the DN, as it was written.
    pub suffix: String,
    pub depth: Option<Depth>,
    pub filter: Option<Filter>,
}

/// Each completes "`key` …".
#[derive(Debug, thiserror::Error)]
enum BaseError {
    #[error(
        "must be a DN, or dn?scope?filter any number of times. Write a `?` within a DN or a \
         filter as \\3f"
    )]
    Shape,
    #[error("has the scope {0:?}, but in dn?scope?filter that must be sub, one, base or empty")]
    Scope(String),
    #[error("has a filter that cannot be read: {0}")]
    Filter(#[from] FilterError),
}

sup_config::from_text!(Bases, "a DN or dn?scope?filter, in quotes", try Bases::parse);

impl Bases {
    fn parse(text: &str) -> Result<Self, BaseError> {
        let fields = Vec::from_iter(text.split('?'));
        // A DN may have a `?` of its own.
        let is_plain = match fields[..] {
            [_] | [_, ""] => true,
            [_, second, ..] => second.contains('=') && !second.starts_with('('),
            [] => true,
        };
        if is_plain {
            let dn = text.into();
            return Ok(Self(vec![WrittenBase {
                dn,
                ..WrittenBase::default()
            }]));
        }
        if fields.len() > 3 && !fields.len().is_multiple_of(3) {
            return Err(BaseError::Shape);
        }
        let bases = fields.chunks(3).map(WrittenBase::parse);
        bases.collect::<Result<_, _>>().map(Self)
    }
}

impl WrittenBase {
    fn parse(fields: &[&str]) -> Result<Self, BaseError> {
        let [dn, scope, filter] = [0, 1, 2].map(|at| fields.get(at).map_or("", |it| it.trim()));
        Ok(Self {
            dn: dn.into(),
            suffix: format!("?{scope}?{filter}"),
            depth: match &*scope.to_lowercase() {
                "" => None,
                "sub" | "subtree" => Some(Depth::Sub),
                "one" | "onelevel" => Some(Depth::One),
                "base" => Some(Depth::Base),
                _ => return Err(BaseError::Scope(scope.into())),
            },
            filter: match filter {
                "" => None,
                _ if filter.starts_with('(') => Some(filter.parse()?),
                _ => Some(format!("({filter})").parse()?),
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_base_has_its_own_scope_and_filter() {
        let Bases(bases) = Bases::parse("ou=a?OneLevel??ou=b??&(x=1)(y=2)").unwrap();
        let found = bases
            .iter()
            .map(|it| (&*it.dn, it.depth, it.filter.clone()));
        let both = "(&(x=1)(y=2))".parse().ok();
        assert!(found.eq([("ou=a", Some(Depth::One), None), ("ou=b", None, both)]));
    }

    #[test]
    fn a_question_mark_of_the_dn_stays_in_it() {
        for dn in ["ou=Who?,dc=org", "o=Who?", "ou=a?b,ou=c?d,dc=org"] {
            assert_eq!(Bases::parse(dn).unwrap().0[0].dn, dn);
        }
    }

    #[test]
    fn a_mistake_never_widens_the_search() {
        for wrong in ["ou=a?on?", "ou=a?(x=1)", "ou=a??(x=1", "ou=a??(x=1)?ou=b"] {
            assert!(Bases::parse(wrong).is_err(), "{wrong}");
        }
    }
}
