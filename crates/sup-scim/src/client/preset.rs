//! What is known of each provider. A preset only changes defaults.

#[derive(Clone, Copy)]
pub struct Preset {
    pub users_endpoint: &'static str,
    pub groups_endpoint: &'static str,
    /// This and `members` are words, as in the configuration.
    pub paging: &'static str,
    pub members: &'static str,
    pub oauth_scope: Option<&'static str>,
    /// The server leaves `active` out only to hide it.
    pub needs_active: bool,
    /// Paths by key of `[source.attributes]`, in the order in which they are tried.
    pub attributes: &'static [(&'static str, &'static str)],
}

/// The values of `preset`.
#[derive(Clone, Copy, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    CoreWeave,
    Entra,
    Aws,
    Keycloak,
}

impl Provider {
    pub fn preset(self) -> Preset {
        match self {
            Self::CoreWeave => COREWEAVE,
            Self::Entra => ENTRA,
            Self::Aws => AWS,
            Self::Keycloak => KEYCLOAK,
        }
    }
}

pub const PLAIN: Preset = Preset {
    users_endpoint: "Users",
    groups_endpoint: "Groups",
    paging: "auto",
    members: "auto",
    oauth_scope: None,
    needs_active: false,
    attributes: &[("group_name", "displayName")],
};

macro_rules! coreweave_user {
    ($key:literal) => {
        concat!(
            "urn:coreweave:params:scim:schemas:extension:coreweave:2.0:CoreWeaveUser/",
            $key
        )
    };
}

macro_rules! coreweave_group {
    ($key:literal) => {
        concat!(
            "urn:coreweave:params:scim:schemas:core:coreweave:2.0:CoreWeaveGroup/",
            $key
        )
    };
}

/// CoreWeave publishes no sample of a group, so each likely place is tried.
const COREWEAVE: Preset = Preset {
    groups_endpoint: "CoreWeaveGroups",
    attributes: &[
        ("name", coreweave_user!("sunkPosixUsername")),
        ("uid", coreweave_user!("sunkPosixUserId")),
        ("gid", coreweave_user!("sunkPosixGroupId")),
        ("home", coreweave_user!("sunkPreferredHomeDirectory")),
        ("shell", coreweave_user!("sunkLoginShell")),
        ("ssh_keys", coreweave_user!("sunkSshKeys")),
        ("group_name", "sunkPosixGroupName"),
        ("group_name", coreweave_group!("sunkPosixGroupName")),
        ("group_name", "displayName"),
        ("group_gid", "sunkPosixGroupId"),
        ("group_gid", coreweave_group!("sunkPosixGroupId")),
        ("member_name", "members/sunkPosixUsername"),
        (
            "member_name",
            concat!("members/", coreweave_user!("sunkPosixUsername")),
        ),
    ],
    ..PLAIN
};

const ENTRA: Preset = Preset {
    users_endpoint: "users",
    groups_endpoint: "groups",
    paging: "offered-cursor",
    members: "filter",
    oauth_scope: Some("https://graph.microsoft.com/.default"),
    ..PLAIN
};

const AWS: Preset = Preset {
    paging: "cursor",
    members: "filter",
    ..PLAIN
};

const KEYCLOAK: Preset = Preset {
    paging: "index",
    members: "group",
    needs_active: true,
    ..PLAIN
};

macro_rules! posix {
    ($path:literal) => {
        concat!("urn:ietf:params:scim:schemas:extension:posix:2.0:", $path)
    };
}

/// The extension that `serve` announces.
pub const PUSHED: Preset = Preset {
    attributes: &[
        ("uid", posix!("User/uidNumber")),
        ("gid", posix!("User/gidNumber")),
        ("home", posix!("User/homeDirectory")),
        ("shell", posix!("User/loginShell")),
        ("ssh_keys", posix!("User/sshPublicKeys")),
        ("group_name", "displayName"),
        ("group_gid", posix!("Group/gidNumber")),
    ],
    ..PLAIN
};
