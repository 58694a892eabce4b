//! The values of `schema`, and where each directory keeps what.

use serde::Deserialize;

use super::identity;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    #[serde(alias = "rfc2307bis")]
    Rfc2307,
    Ad,
    Authentik,
    Glauth,
    FreeIpa,
    Google,
}

/// A key of `[source.attributes]`.
#[derive(Clone, Copy)]
pub enum Field {
    Name,
    Uid,
    Gid,
    Gecos,
    Home,
    Shell,
    SshKeys,
    GroupName,
    GroupGid,
    Sid,
    Id,
    Email,
    PrimaryGroup,
    MemberNames,
    MemberDns,
}

impl Preset {
    pub fn attributes(self, field: Field) -> &'static [&'static str] {
        match (field, self) {
            (Field::Name | Field::GroupName, Self::Ad) => &["sAMAccountName"],
            // Authentik's `uid` is a hash.
            (Field::Name, Self::Authentik) => &["cn"],
            (Field::Name, Self::Glauth) => &["cn", "uid"],
            (Field::Name, Self::Google) => &["posixUid", "uid"],
            (Field::Name, _) => &["uid"],
            (Field::Uid, _) => &["uidNumber"],
            (Field::Gid | Field::GroupGid, _) => &["gidNumber"],
            (Field::Gecos, Self::Ad | Self::Authentik | Self::Google) => {
                &["gecos", "displayName", "cn"]
            }
            (Field::Gecos, _) => &["gecos", "cn"],
            // AD's `homeDirectory` is a Windows share.
            (Field::Home, Self::Ad) => &["unixHomeDirectory"],
            (Field::Home, _) => &["homeDirectory"],
            (Field::Shell, _) => &["loginShell"],
            (Field::SshKeys, Self::FreeIpa) => &["ipaSshPubKey"],
            (Field::SshKeys, Self::Rfc2307) => &["sshPublicKey", "nsSshPublicKey"],
            (Field::SshKeys, _) => &["sshPublicKey"],
            (Field::GroupName, Self::Glauth) => &["cn", "ou"],
            (Field::GroupName, _) => &["cn"],
            (Field::Sid, Self::Ad) => &["objectSid"],
            (Field::Sid, _) => &["objectSid", "sambaSID"],
            (Field::Id, Self::Glauth) => &[],
            (Field::Id, _) => identity::ATTRIBUTES,
            (Field::Email, _) => &["mail"],
            (Field::PrimaryGroup, _) => &["primaryGroupID"],
            // AD does not keep `memberUid` up to date.
            (Field::MemberNames, Self::Ad) => &[],
            (Field::MemberNames, _) => &["memberUid"],
            (Field::MemberDns, Self::Ad) => &["member"],
            (Field::MemberDns, _) => &["member", "uniqueMember"],
        }
    }

    pub fn user_filter(self) -> &'static str {
        match self {
            Self::Ad => "(&(objectCategory=person)(objectClass=user))",
            Self::Authentik => "(objectClass=user)",
            _ => "(objectClass=posixAccount)",
        }
    }

    pub fn group_filter(self) -> &'static str {
        match self {
            Self::Ad | Self::Authentik => "(objectClass=group)",
            Self::Glauth => "(|(objectClass=groupOfUniqueNames)(objectClass=posixGroup))",
            _ => {
                "(|(objectClass=posixGroup)(objectClass=groupOfNames)\
                 (objectClass=groupOfUniqueNames)(objectClass=groupOfMembers))"
            }
        }
    }
}
