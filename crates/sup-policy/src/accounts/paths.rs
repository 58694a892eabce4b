//! The settings that are paths, and the home that they give a user.

use sup_model::checked::{AbsolutePath, HomeTemplate, PathFault, Uid};

pub(super) struct Shell(pub AbsolutePath);

sup_config::from_text!(Shell, "an absolute path in quotes", try |text| AbsolutePath::new(text).map(Self));

pub(super) struct Home(pub HomeTemplate);

sup_config::from_text!(Home, "a path such as \"/home/%u\"", try |text| HomeTemplate::new(text).map(Self));

pub struct Homes {
    pub(super) for_all: Option<HomeTemplate>,
    pub(super) default: HomeTemplate,
    pub(super) expands_the_sources: bool,
}

impl Homes {
    /// Whether the source has a say in where a home is.
    pub fn follow_the_source(&self) -> bool {
        (self.for_all.as_ref()).is_none_or(HomeTemplate::uses_original)
    }

    /// `own` is the source's.
    pub(crate) fn of(
        &self,
        name: &str,
        uid: Uid,
        own: Option<AbsolutePath>,
    ) -> Result<AbsolutePath, PathFault> {
        let original = match (own, &self.for_all) {
            (_, Some(all)) if !all.uses_original() => return all.expand(name, uid, ""),
            (Some(own), None) if self.expands_the_sources => {
                let template = HomeTemplate::new(own.as_str())?;
                return template.without_original()?.expand(name, uid, "");
            }
            (Some(own), _) => own,
            // With nothing for %o, all such users would share one home.
            (None, _) => self.default.expand(name, uid, "")?,
        };
        match &self.for_all {
            Some(all) => all.expand(name, uid, original.as_str()),
            None => Ok(original),
        }
    }

    /// What a node's own `home` makes of one from a snapshot.
    pub fn in_place_of(&self, home: &AbsolutePath, name: &str, uid: Uid) -> Option<AbsolutePath> {
        self.for_all.as_ref()?.expand(name, uid, home.as_str()).ok()
    }
}
