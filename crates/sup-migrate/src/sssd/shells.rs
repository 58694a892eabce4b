//! Login shells.

use sup_model::checked::AbsolutePath;

use super::differences::{EMPTY_FIELDS, SHELLS};
use super::domain::Domain;
use crate::translation::{Translation, Weight};

const KEEPS_OUT: &str = "never replaces a shell that keeps somebody out, such as nologin or false";

pub fn translate(domain: &Domain, out: &mut Translation) {
    if let Some(shell) = domain.get("override_shell") {
        out.copy("accounts.shell", Some(shell));
        return SHELLS.note(shell, KEEPS_OUT, out);
    }
    if let Some(default) = domain.get("default_shell") {
        out.copy("accounts.default_shell", Some(default));
    } else {
        out.set("accounts.default_shell", "/bin/sh", &domain.id_provider);
        let text = "is not set. A user with no shell had an empty field, which means /bin/sh, and now has that";
        EMPTY_FIELDS.note(&domain.unset("default_shell"), text, out);
    }
    let lists = ["vetoed_shells", "allowed_shells"].map(|it| domain.get(it));
    for list in lists.into_iter().flatten() {
        let mut shells = list.list();
        // Anywhere else a star is only the name of a shell.
        if list.name == "allowed_shells" && shells.first() == Some(&"*") {
            shells.truncate(1);
        } else if shells.iter().any(|it| AbsolutePath::new(it).is_err()) {
            shells.retain(|it| AbsolutePath::new(it).is_ok());
            let advice = "has entries that are no absolute paths, and those are left out";
            out.remark(Weight::Advice, list, advice);
        }
        out.set(&format!("accounts.{}", list.name), shells, list);
        SHELLS.note(list, KEEPS_OUT, out);
        out.copy("accounts.shell_fallback", domain.get("shell_fallback"));
    }
}
