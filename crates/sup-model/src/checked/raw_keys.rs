//! A user's keys as a source gives them.

use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

use super::ssh_key::{KeyFault, SshKey};

type Values = SmallVec<[String; 1]>;

#[derive(Clone, Debug, Default)]
pub struct RawKeys {
    values: Values,
    /// Each value has been found to be exactly one key. Any change forgets that.
    are_sound: bool,
}

impl RawKeys {
    /// For a source that has time to spare. `each_checked` then has nothing left to do for most.
    pub fn check_ahead(&mut self) {
        let is_key =
            |it: &String| matches!(&SshKey::all_in(it)[..], [Ok(key)] if key.as_str() == it);
        self.are_sound = self.values.iter().all(is_key);
    }

    /// With what `SshKey::all_in` finds in each value.
    pub fn each_checked(self, mut visit: impl FnMut(Result<SshKey, KeyFault>)) {
        for value in self.values {
            match self.are_sound {
                true => visit(Ok(SshKey::of_sound(value))),
                false => SshKey::all_in(&value).into_iter().for_each(&mut visit),
            }
        }
    }
}

impl Deref for RawKeys {
    type Target = Values;

    fn deref(&self) -> &Values {
        &self.values
    }
}

impl DerefMut for RawKeys {
    fn deref_mut(&mut self) -> &mut Values {
        self.are_sound = false;
        &mut self.values
    }
}

impl<'a> IntoIterator for &'a RawKeys {
    type Item = &'a String;
    type IntoIter = std::slice::Iter<'a, String>;

    fn into_iter(self) -> Self::IntoIter {
        self.values.iter()
    }
}

impl FromIterator<String> for RawKeys {
    fn from_iter<I: IntoIterator<Item = String>>(values: I) -> Self {
        let (values, are_sound) = (values.into_iter().collect(), false);
        Self { values, are_sound }
    }
}

impl From<Vec<String>> for RawKeys {
    fn from(values: Vec<String>) -> Self {
        values.into_iter().collect()
    }
}

impl Hash for RawKeys {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.values.hash(state);
    }
}

impl Serialize for RawKeys {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.values[..].serialize(to)
    }
}

impl<'de> Deserialize<'de> for RawKeys {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Vec::<String>::deserialize(from).map(Self::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str =
        "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f";

    fn checked(keys: RawKeys) -> Vec<Result<SshKey, KeyFault>> {
        let mut all = Vec::new();
        keys.each_checked(|it| all.push(it));
        all
    }

    #[test]
    fn a_check_ahead_changes_no_result_and_vouches_for_no_later_value() {
        assert!(matches!(SshKey::all_in(KEY)[..], [Ok(_)]));
        for other in [
            KEY,
            &format!(" {KEY}\n"),
            &format!("{KEY}\n{KEY} b"),
            "junk",
        ] {
            let plain = RawKeys::from(vec![KEY.to_owned(), other.to_owned()]);
            let (mut ahead, mut grown) = (plain.clone(), RawKeys::from(vec![KEY.to_owned()]));
            ahead.check_ahead();
            grown.check_ahead();
            grown.push(other.into());
            assert_eq!(
                [ahead, grown].map(checked),
                [plain.clone(), plain].map(checked)
            );
        }
    }
}
