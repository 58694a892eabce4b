//! A bind asks neither for the shell nor for the expiry. Only the ppolicy overlay's lock stops it.

use sup_net::ldap::Fault;

use super::ownership::PARKED;
use super::pass::Pass;
use super::tree::{Class, LOCKED_TIME, Node};

/// Any other time is a lockout that runs out.
const FOR_GOOD: &str = "000001010000Z";
/// SUP set the lock, and so may lift it.
const LOCKED: &str = "locked-password";

pub fn is_locked(node: &Node) -> bool {
    node.value(LOCKED_TIME) == Some(FOR_GOOD)
}

impl Pass<'_> {
    /// In writes of their own, so that a server without the overlay holds up nothing else.
    pub async fn lock_passwords(&mut self) -> Result<(), Fault> {
        let ownership = &self.settings.ownership;
        let own = (self.tree.all(Class::Account))
            .filter(|it| ownership.key(it.1, Class::Account).is_some());
        let due = own.filter_map(|(place, node)| {
            let is_parked = ownership.has(node, PARKED);
            let (verb, lock) = if is_parked && self.settings.locks_passwords && !is_locked(node) {
                ("lock the password of", Some(FOR_GOOD))
            } else if !is_parked && ownership.has(node, LOCKED) {
                ("unlock the password of", None)
            } else {
                return None;
            };
            let mut edits = ownership.set(node, LOCKED, lock.map(|_| ""));
            edits.extend(node.edit_to(LOCKED_TIME, lock));
            Some((place, verb, edits))
        });
        for (place, verb, edits) in Vec::from_iter(due) {
            self.modify(place, verb, edits).await?;
        }
        Ok(())
    }
}
