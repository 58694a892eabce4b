//! What SUP knows of one home: which of its keys are where.
//!
//! A path is not a folder. The folder that got a key may be unmounted, with an empty mount point or
//! a stand-in at its path, and a key is revoked only once that very folder has been seen without it.

use serde::{Deserialize, Serialize};

use crate::homes::identity::Identity;
use crate::homes::key_lines::{Print, Prints};
use crate::homes::visit::{Contents, Had, Sight};

/// For one path. Beyond this, those in the middle count as one with the first.
const MOST_FOLDERS: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Home {
    pub owner: String,
    pub path: String,
    pub identity: Identity,
    /// The oldest first. Release 0.1.0 kept none.
    #[serde(default = "unknown_folders")]
    pub folders: Vec<Folder>,
    /// Of the last errand, if that left nothing to revoke. The next one can wait if it is the same.
    #[serde(default)]
    pub errand: Option<Print>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Folder(pub Whereabouts, pub Prints);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Whereabouts {
    Seen(Print),
    /// A stand-in over which the older folder has come back, or the original of a copy.
    Replaced(Print),
    /// A visit may be about to write the keys.
    Announced,
    /// There is no record, but the keys were probably written.
    Presumed,
    /// There is no record, and there may never have been a home.
    Doubtful,
}

use Whereabouts::{Announced, Doubtful, Presumed, Replaced, Seen};

fn unknown_folders() -> Vec<Folder> {
    vec![Folder(Doubtful, Prints::new())]
}

impl Folder {
    /// Whether a revoked key in it is a failure. The others are only looked out for.
    fn is_binding(&self) -> bool {
        matches!(self.0, Seen(_) | Announced | Presumed)
    }
}

impl Home {
    pub fn place(&self) -> (u32, &str) {
        (self.identity.uid, &self.path)
    }

    /// The keys that are there until a visit shows otherwise.
    pub fn written(&self) -> Prints {
        self.keys_in(Folder::is_binding)
    }

    /// Those in folders that were seen once, and may never be again.
    pub fn out_of_sight(&self) -> Prints {
        self.keys_in(|it| matches!(it.0, Replaced(_)))
    }

    fn keys_in(&self, is_meant: impl Fn(&Folder) -> bool) -> Prints {
        let folders = self.folders.iter().filter(|it| is_meant(it));
        folders.flat_map(|it| &it.1).copied().collect()
    }

    /// Whether only a record of release 0.1.0 speaks of it.
    pub fn is_unexamined(&self) -> bool {
        self.errand.is_none() && self.folders == unknown_folders()
    }

    /// Adds keys whose folder is not known.
    pub fn suspect(&mut self, whereabouts: Whereabouts, keys: Prints) {
        match self.folders.iter_mut().find(|it| it.0 == whereabouts) {
            Some(folder) => folder.1.extend(keys),
            None => self.folders.push(Folder(whereabouts, keys)),
        }
    }

    pub fn presume_nothing(&mut self) {
        self.folders.retain(|it| it.0 != Presumed);
    }

    /// Somebody else now answers for the keys in this folder.
    pub fn hand_over(&mut self, id: Print) {
        self.folders.retain(|it| it.0 != Seen(id));
    }

    /// `granted` are the keys that the owner still has. Says, once, whether another may be in a home
    /// of which nothing is known.
    pub fn note(&mut self, sight: &Sight, granted: &Prints) -> bool {
        let looks_away = match sight {
            Sight::Unreadable => false,
            Sight::NoHome { has_neighbours } => !has_neighbours,
            Sight::Folder(contents) => {
                self.note_folder(contents);
                contents.had == Had::Nothing
            }
        };
        // Somebody who never had a home must not fail the revocation of their keys, years later.
        let (is_missing, mut is_in_doubt) = (matches!(sight, Sight::NoHome { .. }), false);
        for Folder(whereabouts, keys) in &mut self.folders {
            if *whereabouts == Doubtful {
                is_in_doubt |= !keys.is_subset(granted);
                keys.retain(|key| granted.contains(key));
            }
            let is_unlikely = match whereabouts {
                Announced => keys.is_subset(granted) || is_missing && !looks_away,
                Presumed => keys.is_subset(granted) && !looks_away,
                Seen(_) | Replaced(_) | Doubtful => false,
            };
            if is_unlikely {
                *whereabouts = Doubtful;
            }
        }
        self.folders
            .retain(|it| !it.is_binding() || !it.1.is_empty());
        if self.folders.len() > MOST_FOLDERS {
            let Folder(_, keys) = self.folders.remove(1);
            self.folders[0].1.extend(keys);
        }
        is_in_doubt
    }

    fn note_folder(&mut self, contents: &Contents) {
        let Contents { id, before, .. } = contents;
        let is_this = |it: &Folder| it.0 == Seen(*id) || it.0 == Replaced(*id);
        let is_new = !self.folders.iter().any(is_this);
        if contents.is_whole || !before.is_empty() {
            let is_real = contents.had == Had::SshFolder;
            self.folders.retain(|it| match it.0 {
                Announced => is_new && contents.had == Had::Nothing && contents.after.is_empty(),
                Presumed | Doubtful => !(is_new && is_real),
                Seen(_) | Replaced(_) => true,
            });
        }
        let place = self.folders.iter().position(is_this);
        let place = place.unwrap_or_else(|| self.add_folder(*id, before));
        let Folder(whereabouts, keys) = &mut self.folders[place];
        keys.retain(|key| !contents.is_whole && !before.contains(key));
        keys.extend(&contents.after);
        *whereabouts = Seen(*id);
        for Folder(later, _) in self.folders.iter_mut().skip(place + 1) {
            if let Seen(id) = *later {
                *later = Replaced(id);
            }
        }
    }

    /// One that holds SUP's keys already is an earlier one, moved or restored, and takes its place.
    fn add_folder(&mut self, id: Print, found: &Prints) -> usize {
        let is_original = |it: &Folder| matches!(it.0, Seen(_)) && !it.1.is_disjoint(found);
        let original = self.folders.iter().rposition(is_original);
        let place = original.unwrap_or(self.folders.len());
        original.inspect(|&place| self.folders[place].1.clear());
        self.folders.insert(place, Folder(Seen(id), Prints::new()));
        place
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MISSING: Sight = Sight::NoHome {
        has_neighbours: true,
    };

    fn keys(names: &str) -> Prints {
        names.split_whitespace().map(Print::of).collect()
    }

    fn folder(name: &str, had: Had, before: &str, after: &str) -> Sight {
        Sight::Folder(Contents {
            id: Print::of(name),
            had,
            before: keys(before),
            after: keys(after),
            is_whole: true,
            file_uid: None,
        })
    }

    fn home(folders: Vec<Folder>) -> Home {
        Home {
            owner: "ana".into(),
            path: "/home/ana".into(),
            identity: Identity::ROOT,
            folders,
            errand: None,
        }
    }

    fn with_keys(names: &str) -> Home {
        home(vec![Folder(Seen(Print::of("real")), keys(names))])
    }

    #[test]
    fn only_the_folder_that_got_a_key_can_show_that_it_is_gone() {
        let mut home = with_keys("a");
        for sight in [
            MISSING,
            Sight::Unreadable,
            folder("mount point", Had::Nothing, "", ""),
            folder("stand-in", Had::SshFolder, "", ""),
        ] {
            home.note(&sight, &keys(""));
            assert_eq!(home, with_keys("a"));
        }
        home.note(&folder("real", Had::OtherFiles, "", ""), &keys(""));
        assert_eq!(home.folders, []);
    }

    #[test]
    fn a_stand_in_does_not_speak_for_the_real_home_and_does_not_outlast_its_return() {
        let mut home = with_keys("a b");
        home.note(&folder("stand-in", Had::Nothing, "", "a b"), &keys("a b"));
        home.note(&folder("stand-in", Had::SshFolder, "a b", "b"), &keys("b"));
        assert_eq!(home.written(), keys("a b"));
        home.note(&folder("real", Had::SshFolder, "a b", ""), &keys(""));
        assert_eq!((home.written(), home.out_of_sight()), (keys(""), keys("b")));
        home.note(&folder("stand-in", Had::SshFolder, "b", ""), &keys(""));
        assert_eq!(home.folders, []);
    }

    #[test]
    fn a_copy_takes_the_place_of_its_original_which_is_still_looked_out_for() {
        let mut home = with_keys("a");
        home.note(&folder("copy", Had::SshFolder, "a", ""), &keys(""));
        assert_eq!(
            home.folders,
            [Folder(Replaced(Print::of("real")), keys(""))]
        );
    }

    #[test]
    fn without_a_record_a_missing_home_fails_only_a_revocation_that_is_due_already() {
        for (granted, written) in [("a", ""), ("", "a")] {
            let mut home = home(vec![Folder(Presumed, keys("a"))]);
            home.note(&MISSING, &keys(granted));
            assert_eq!(home.written(), keys(written));
            home.note(&folder("real", Had::SshFolder, "a", ""), &keys(""));
            assert_eq!(home.folders, []);
        }
    }

    #[test]
    fn without_a_record_an_empty_mount_point_proves_nothing() {
        let mut home = home(vec![Folder(Presumed, keys("a"))]);
        home.note(&folder("mount point", Had::Nothing, "", "a"), &keys("a"));
        home.note(&folder("mount point", Had::SshFolder, "a", ""), &keys(""));
        assert_eq!(home.written(), keys("a"));
    }

    #[test]
    fn a_home_that_is_new_at_each_boot_does_not_fill_the_record() {
        let mut home = with_keys("a");
        for boot in 0..100 {
            home.note(
                &folder(&boot.to_string(), Had::Nothing, "", "a"),
                &keys("a"),
            );
        }
        assert_eq!(home.folders.len(), MOST_FOLDERS);
    }
}
