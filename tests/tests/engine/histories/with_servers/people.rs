//! The truth: who may do what, and how that changes at random.

use fastrand::Rng;

/// Each name begins the next, so that a list that is cut short names somebody else.
pub const NAMES: [&str; 5] = ["u1", "u12", "u123", "u1234", "u12345"];
/// Each person has two, and uses one or none.
pub const KEYS_EACH: usize = 2;
pub const LOGIN_GROUP: (&str, u32) = ("cluster", 62_001);
pub const SUDO_GROUP: (&str, u32) = ("wardens", 62_002);
pub const PRIMARY_GID: u32 = 62_000;

#[derive(Clone, Debug)]
pub struct Person {
    pub name: &'static str,
    pub uid: u32,
    pub is_present: bool,
    pub is_ended: bool,
    pub is_in_login_group: bool,
    pub is_in_sudo_group: bool,
    pub key: Option<usize>,
    pub is_locked: bool,
    /// Login and sudo, by `grant`.
    pub is_granted: bool,
}

impl Person {
    pub fn home(&self) -> String {
        format!("/home/{}", self.name)
    }

    pub fn may_sudo(&self) -> bool {
        self.is_usable() && (self.is_in_sudo_group || self.is_granted)
    }

    pub fn may_log_in_with(&self, key: usize) -> bool {
        (self.is_usable() && self.is_in_login_group || self.may_sudo()) && self.key == Some(key)
    }

    fn is_usable(&self) -> bool {
        self.is_present && !self.is_ended && !self.is_locked
    }

    pub fn is_in(&self, group: (&str, u32)) -> bool {
        match group == SUDO_GROUP {
            true => self.is_in_sudo_group,
            false => self.is_in_login_group,
        }
    }
}

pub fn everybody() -> Vec<Person> {
    let person = |(name, uid): (&'static str, u32)| Person {
        name,
        uid,
        is_present: true,
        is_ended: false,
        is_in_login_group: true,
        is_in_sudo_group: uid % 2 == 0,
        key: Some(0),
        is_locked: false,
        is_granted: false,
    };
    NAMES.into_iter().zip(61_001..).map(person).collect()
}

/// Takes something from one person, or gives back all that they have lost. Gives their place.
pub fn change(people: &mut [Person], rng: &mut Rng) -> usize {
    // The first stays, since the guard lets no cache be left empty.
    let place = rng.usize(1..people.len());
    let it = &mut people[place];
    if !it.key.is_some_and(|key| it.may_log_in_with(key)) {
        *it = Person {
            key: Some(rng.usize(..KEYS_EACH)),
            is_in_sudo_group: rng.bool(),
            is_granted: rng.u8(..3) == 0,
            ..everybody().remove(place)
        };
        return place;
    }
    match rng.u8(..10) {
        0 => it.is_present = false,
        1 => it.is_ended = true,
        2 => (it.is_in_login_group, it.is_in_sudo_group) = (false, false),
        3 => it.is_in_sudo_group ^= true,
        4 => it.key = None,
        5..7 => it.is_locked = true,
        7..9 => it.is_granted ^= true,
        _ => it.key = it.key.map(|key| (key + 1) % KEYS_EACH),
    }
    place
}
