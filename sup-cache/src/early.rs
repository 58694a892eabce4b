//! When the service `sup_first` may answer ahead of `files`: only if `files` would have nothing to
//! say, and `sup` the last word. Standing aside is always right, so whatever is not plain means no.

use crate::hash;

/// The module's second name in nsswitch.conf.
pub const SERVICE: &str = "sup_first";
/// Of nsswitch.conf, passwd and group. With a longer one, the service stands aside.
pub const MOST_BYTES: usize = 1 << 20;

/// What a line of nsswitch.conf lets the service answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Another service could answer before `sup`, or add to its answer.
    Nothing,
    /// Lookups by name and by id. A later service may still add to a user's list of groups.
    Entries,
    /// That list too.
    Everything,
}

/// `None` if the database has no line. Of several, glibc's versions differ in which counts.
pub fn reach(nsswitch: &[u8], database: &str) -> Option<Reach> {
    let lines = nsswitch.split_inclusive(|&byte| byte == b'\n');
    let reaches = lines.filter_map(|line| {
        // Most lines are comments, or for other databases.
        let rest = without_indent(line).strip_prefix(database.as_bytes())?;
        // Newer versions take the words after a `#` for services, so they count as such here.
        let words = rest.split(|&byte| is_space(byte) || byte == b':');
        words.clone().next()?.is_empty().then(|| match line.last() {
            Some(b'\n') => reach_of(words.filter(|word| !word.is_empty())),
            // Some versions skip such a line.
            _ => Reach::Nothing,
        })
    });
    reaches.min()
}

/// For a user's list of groups, which follows `group` unless it has a line of its own.
pub fn reaches_group_lists(nsswitch: &[u8]) -> bool {
    reach(nsswitch, "initgroups").or_else(|| reach(nsswitch, "group")) == Some(Reach::Everything)
}

fn reach_of<'a>(words: impl Iterator<Item = &'a [u8]>) -> Reach {
    let mut words = words.peekable();
    let mut take = |any_of: &[&str]| {
        let is_one = |word: &&[u8]| any_of.iter().any(|it| it.as_bytes() == *word);
        words.next_if(is_one).is_some()
    };
    let starts_well = take(&[SERVICE]) && take(&["files", "compat"]);
    take(&["[SUCCESS=merge]", "[SUCCESS=continue]"]);
    if !(starts_well && take(&["sup"])) {
        return Reach::Nothing;
    }
    take(&["[NOTFOUND=return]"]);
    match words.next() {
        None => Reach::Everything,
        Some([b'[', ..]) => Reach::Nothing,
        Some(_) => Reach::Entries,
    }
}

/// A name or an id, as a hash. Two may share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(pub(crate) u32);

impl Key {
    /// Of a user or a group.
    #[inline(always)]
    pub fn of_name(name: &[u8]) -> Self {
        Self(hash::of_name(name))
    }

    /// A uid or a gid.
    #[inline(always)]
    pub fn of_id(id: u32) -> Self {
        Self(hash::of_id(id))
    }

    /// Its byte and bit among `len` bytes of marks.
    #[inline(always)]
    fn place(self, len: usize) -> (usize, u8) {
        let bit = (u64::from(self.0).wrapping_mul(len as u64 * 8) >> 32) as usize;
        (bit / 8, 1 << (bit % 8))
    }

    /// If not, the file that [`mark`] read does not have it.
    #[inline(always)]
    pub fn may_be_among(self, marks: &[u8]) -> bool {
        let (byte, bit) = self.place(marks.len());
        marks.get(byte).is_none_or(|found| found & bit != 0)
    }
}

/// The two files of local accounts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalFile {
    /// `/etc/passwd`.
    Passwd,
    /// `/etc/group`, whose members count as names too.
    Group,
}

/// The number of a line whose meaning depends on glibc's version, or on another service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OddLine(pub usize);

/// Sets a bit of `marks` for each name and id that glibc could find in the file.
pub fn mark(file: LocalFile, text: &[u8], marks: &mut [u8]) -> Result<(), OddLine> {
    let mut set = |key: Key| {
        let (byte, bit) = key.place(marks.len());
        if let Some(byte) = marks.get_mut(byte) {
            *byte |= bit;
        }
    };
    for (line, number) in text.split(|&byte| byte == b'\n').zip(1..=usize::MAX) {
        let line = without_indent(line);
        // `compat` gives the first two a meaning, and glibc ends a line at the third.
        if matches!(line, [b'+' | b'-', ..]) || line.contains(&0) {
            return Err(OddLine(number));
        }
        let mut fields = line.splitn(4, |&byte| byte == b':');
        let (Some(name), Some(id)) = (fields.next(), fields.nth(1)) else {
            continue;
        };
        set(Key::of_name(name));
        match plain_number(id) {
            Some(id) => set(Key::of_id(id)),
            None if line.starts_with(b"#") => (),
            None => return Err(OddLine(number)),
        }
        // Of a comment too, which `files` does not skip when it lists a user's groups.
        if let (LocalFile::Group, Some(members)) = (file, fields.next()) {
            let members = members.split(|&byte| byte == b',');
            members.for_each(|member| set(Key::of_name(without_indent(member))));
        }
    }
    Ok(())
}

fn plain_number(digits: &[u8]) -> Option<u32> {
    digits.first()?;
    digits.iter().try_fold(0_u32, |number, &digit| {
        number
            .checked_mul(10)?
            .checked_add(char::from(digit).to_digit(10)?)
    })
}

/// As C's `isspace`, which has the vertical tab too.
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn without_indent(mut text: &[u8]) -> &[u8] {
    while let [first, rest @ ..] = text
        && is_space(*first)
    {
        text = rest;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::Reach::{Entries, Everything, Nothing};
    use super::*;

    #[test]
    fn only_a_line_on_which_sup_has_the_last_word_is_answered_early() {
        for (text, expected) in [
            ("group: sup_first files sup\n", Some(Everything)),
            ("\tgroup sup_first\tcompat sup\r\n", Some(Everything)),
            ("group: sup_first files sup # a\n", Some(Entries)),
            (
                "group:sup_first files [SUCCESS=merge] sup\n",
                Some(Everything),
            ),
            ("group: sup_first files sup systemd\n", Some(Entries)),
            (
                "group: sup_first files sup [NOTFOUND=return] a\n",
                Some(Entries),
            ),
            (
                "group: sup_first files sup [SUCCESS=merge] a\n",
                Some(Nothing),
            ),
            (
                "group: sup_first files sup[SUCCESS=merge] a\n",
                Some(Nothing),
            ),
            (
                "group: sup_first files [NOTFOUND=return] sup\n",
                Some(Nothing),
            ),
            ("group: sup_first files sss sup\n", Some(Nothing)),
            ("group: sup_first sss files sup\n", Some(Nothing)),
            ("group: sup_first files\n", Some(Nothing)),
            ("group: sup_first files sup", Some(Nothing)),
            ("group: files\ngroup: sup_first files sup\n", Some(Nothing)),
            ("#group: sup_first files sup\ngroup_compat: nis\n", None),
        ] {
            assert_eq!(reach(text.as_bytes(), "group"), expected, "{text:?}");
        }
    }

    #[test]
    fn a_line_for_initgroups_decides_about_lists() {
        let (last, followed) = ("sup_first files sup", "sup_first files sup systemd");
        for (group, initgroups, expected) in [(last, followed, false), (followed, last, true)] {
            let text = alloc::format!("group: {group}\ninitgroups: {initgroups}\n");
            assert_eq!(reaches_group_lists(text.as_bytes()), expected);
        }
    }

    #[test]
    fn names_ids_and_members_are_marked_and_others_are_not() {
        let mut marks = [0; 4096];
        let text = b"# see: a: b\n\n \x0bwheel:x:010:ann, bo\n#old:x:11:cy";
        assert_eq!(mark(LocalFile::Group, text, &mut marks), Ok(()));
        let has = |name: &str| Key::of_name(name.as_bytes()).may_be_among(&marks);
        assert!(["wheel", "ann", "bo", "cy"].into_iter().all(has));
        assert!(!has("dan"));
        assert!(Key::of_id(10).may_be_among(&marks) && !Key::of_id(8).may_be_among(&marks));
    }

    #[test]
    fn a_line_that_could_mean_more_is_refused() {
        for line in [
            "+",
            "-a",
            "a:x:+5:",
            "a:x: 5:",
            "a:x::",
            "a:x:4294967301:",
            "a\0b",
        ] {
            let text = alloc::format!("root:x:0:\n{line}\n");
            let marked = mark(LocalFile::Passwd, text.as_bytes(), &mut [0; 8]);
            assert_eq!(marked, Err(OddLine(2)), "{line:?}");
        }
    }
}
