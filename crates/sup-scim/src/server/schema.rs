//! The attributes that are announced, and whose types are checked. Any other is kept as it came.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    User,
    Group,
}

#[derive(Clone, Copy)]
pub enum Type {
    Text,
    Boolean,
    Integer,
    /// To these types of resource.
    Reference(&'static [&'static str]),
    Complex(&'static [Attribute]),
}

#[derive(Clone, Copy)]
pub struct Attribute {
    pub name: &'static str,
    pub holds: Type,
    pub is_list: bool,
}

pub struct Schema {
    pub urn: &'static str,
    pub name: &'static str,
    pub attributes: &'static [Attribute],
}

const fn one(name: &'static str, holds: Type) -> Attribute {
    Attribute {
        name,
        holds,
        is_list: false,
    }
}

const fn list(name: &'static str, holds: Type) -> Attribute {
    Attribute {
        is_list: true,
        ..one(name, holds)
    }
}

const fn text(name: &'static str) -> Attribute {
    one(name, Type::Text)
}

const LABELLED: Type = Type::Complex(&[
    text("value"),
    text("display"),
    text("type"),
    one("primary", Type::Boolean),
]);

const NAME: Type = Type::Complex(&[
    text("formatted"),
    text("familyName"),
    text("givenName"),
    text("middleName"),
    text("honorificPrefix"),
    text("honorificSuffix"),
]);

const ADDRESS: Type = Type::Complex(&[
    text("formatted"),
    text("streetAddress"),
    text("locality"),
    text("region"),
    text("postalCode"),
    text("country"),
    text("type"),
    one("primary", Type::Boolean),
]);

const MANAGER: Type = Type::Complex(&[text("value"), one("$ref", Type::Reference(&["User"]))]);

const MEMBER: Type = Type::Complex(&[
    text("value"),
    one("$ref", Type::Reference(&["User", "Group"])),
    text("type"),
    text("display"),
]);

const USER: Schema = Schema {
    urn: "urn:ietf:params:scim:schemas:core:2.0:User",
    name: "User",
    attributes: &[
        text("userName"),
        one("name", NAME),
        text("displayName"),
        text("nickName"),
        text("title"),
        text("userType"),
        text("preferredLanguage"),
        text("locale"),
        text("timezone"),
        one("active", Type::Boolean),
        list("emails", LABELLED),
        list("phoneNumbers", LABELLED),
        list("addresses", ADDRESS),
        list("entitlements", LABELLED),
        list("roles", LABELLED),
    ],
};

const ENTERPRISE_USER: Schema = Schema {
    urn: "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User",
    name: "EnterpriseUser",
    attributes: &[
        text("employeeNumber"),
        text("costCenter"),
        text("organization"),
        text("division"),
        text("department"),
        one("manager", MANAGER),
    ],
};

const POSIX_USER: Schema = Schema {
    urn: "urn:ietf:params:scim:schemas:extension:posix:2.0:User",
    name: "PosixUser",
    attributes: &[
        one("uidNumber", Type::Integer),
        one("gidNumber", Type::Integer),
        text("homeDirectory"),
        text("loginShell"),
        list("sshPublicKeys", Type::Text),
    ],
};

const GROUP: Schema = Schema {
    urn: "urn:ietf:params:scim:schemas:core:2.0:Group",
    name: "Group",
    attributes: &[text("displayName"), list("members", MEMBER)],
};

const POSIX_GROUP: Schema = Schema {
    urn: "urn:ietf:params:scim:schemas:extension:posix:2.0:Group",
    name: "PosixGroup",
    attributes: &[one("gidNumber", Type::Integer)],
};

impl Kind {
    pub const ALL: [Self; 2] = [Self::User, Self::Group];

    pub(super) fn core(self) -> &'static Schema {
        match self {
            Self::User => &USER,
            Self::Group => &GROUP,
        }
    }

    pub(super) fn extensions(self) -> &'static [Schema] {
        match self {
            Self::User => &[ENTERPRISE_USER, POSIX_USER],
            Self::Group => &[POSIX_GROUP],
        }
    }

    pub(super) fn schemas(self) -> impl Iterator<Item = &'static Schema> {
        [self.core()].into_iter().chain(self.extensions())
    }

    pub fn name(self) -> &'static str {
        self.core().name
    }

    pub fn endpoint(self) -> &'static str {
        match self {
            Self::User => "Users",
            Self::Group => "Groups",
        }
    }

    /// The attribute that is required, and unique ignoring case.
    pub fn naming_attribute(self) -> &'static str {
        match self {
            Self::User => "userName",
            Self::Group => "displayName",
        }
    }

    /// What a resource holds at its top, where an extension is like a complex attribute.
    pub(super) fn attributes(self) -> Vec<Attribute> {
        let extensions = self.extensions().iter();
        (self.core().attributes.iter().copied())
            .chain([text("externalId")])
            .chain(extensions.map(|it| one(it.urn, Type::Complex(it.attributes))))
            .collect()
    }
}

pub fn find<'a>(attributes: &'a [Attribute], name: &str) -> Option<&'a Attribute> {
    (attributes.iter()).find(|it| it.name.eq_ignore_ascii_case(name))
}

impl Attribute {
    pub fn parts(&self) -> &'static [Self] {
        match self.holds {
            Type::Complex(parts) => parts,
            _ => &[],
        }
    }
}
