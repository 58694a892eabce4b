//! The entries that a history works on, as the server has them now.

use sup_tests::ldap::BASE;

use super::servers::Server;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    User,
    Group,
    Unit,
}

/// The DN of a place under `ou=site`, which holds all that the narrower views read.
pub fn inside(place: &str) -> String {
    format!("{place},ou=site,{BASE}")
}

pub fn outside() -> String {
    format!("ou=outside,{BASE}")
}

/// All in lower case.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Node {
    pub dn: String,
    pub kind: Kind,
    lines: Vec<String>,
}

impl Node {
    pub fn values(&self, attribute: &str) -> Vec<&str> {
        let prefix = format!("{}: ", attribute.to_lowercase());
        Vec::from_iter(self.lines.iter().filter_map(|it| it.strip_prefix(&prefix)))
    }

    pub fn rdn(&self) -> &str {
        self.dn.split_once(',').unwrap().0
    }

    pub fn name(&self) -> &str {
        self.rdn().split_once('=').unwrap().1
    }

    pub fn parent(&self) -> &str {
        self.dn.split_once(',').unwrap().1
    }

    pub fn is_outside(&self) -> bool {
        self.dn.ends_with(&outside())
    }

    /// Those that a history makes have a number in their name. The others stay where they are.
    pub fn is_movable(&self) -> bool {
        self.name().ends_with(|it: char| it.is_ascii_digit())
    }
}

/// In order of DN, so that a seed gives the same history whatever order the server prefers.
pub fn read(server: &dyn Server) -> Vec<Node> {
    let filter = "(|(objectClass=organizationalUnit)(cn=u*)(cn=g*)(cn=cluster)(cn=anchor))";
    let attributes = "objectClass member memberUid title departmentNumber \
                      shadowExpire nsAccountLock userAccountControl primaryGroupToken";
    let mut arguments = vec!["-LLL", "-o", "ldif-wrap=no", "-b", BASE, filter];
    arguments.extend(attributes.split(' '));
    let ldif = server.as_admin("ldapsearch", &arguments).succeeds().stdout;
    let mut nodes = Vec::from_iter(ldif.to_lowercase().split("\n\n").filter_map(node));
    nodes.sort();
    nodes
}

fn node(ldif: &str) -> Option<Node> {
    let dn = ldif.lines().next()?.strip_prefix("dn: ")?.to_owned();
    let kind = if dn.starts_with("ou=") {
        Kind::Unit
    } else if ldif.contains("objectclass: group") {
        Kind::Group
    } else {
        Kind::User
    };
    let mut lines = Vec::from_iter(ldif.lines().map(String::from));
    lines.sort();
    let is_ours = dn.ends_with(&inside("")) || dn.ends_with(&outside());
    is_ours.then_some(Node { dn, kind, lines })
}
