//! Reads all that a pass must know before it writes.

use std::collections::HashSet;

use sup_net::ldap::{Connection, Entry, Fault, Search, Uri, dn};

use super::desired::Desired;
use super::error::TreeError;
use super::settings::Settings;
use super::tree::{ATTRIBUTES, Node, Place, Tree};

pub const KEY_CLASS: &str = "ldapPublicKey";
const ACCOUNTS_AND_GROUPS: &str = "(|(objectClass=posixAccount)(objectClass=posixGroup)\
    (objectClass=groupOfNames)(objectClass=groupOfUniqueNames))";
const WITH_PASSWORD: &str = "(&(objectClass=posixAccount)(userPassword=*))";

pub struct Observed {
    pub connection: Connection,
    pub tree: Tree,
    pub schema_has_keys: bool,
    /// As far as the bind DN may search by that. No password is read.
    pub with_password: HashSet<Place>,
}

impl Observed {
    pub async fn read(settings: &Settings, desired: &Desired<'_>) -> Result<Self, TreeError> {
        let mut connection = connect(settings).await?;
        let mut attributes = Vec::from(ATTRIBUTES);
        attributes.push(&settings.ownership.key_attribute);
        attributes.extend(settings.clusters.iter().map(|it| &*it.attribute));

        let base = read(&mut connection, &settings.base, &attributes).await?;
        let base = base.ok_or_else(|| TreeError::NoEntry(settings.base.clone(), "base"))?;
        let shows_key_class = has_key_class(&mut connection, &base).await?;
        let mut units = vec![
            &settings.people,
            &settings.personal_groups,
            &settings.projects,
        ];
        units.retain(|unit| desired.identities().any(|it| it.unit.key == unit.key));
        for unit in &units {
            if read(&mut connection, &unit.dn, &["1.1"]).await?.is_none() {
                return Err(TreeError::NoEntry(unit.dn.clone(), unit.key));
            }
        }

        let mut tree = Tree::default();
        let search = Search::under(&settings.base, ACCOUNTS_AND_GROUPS)?;
        (connection.search(&search, &attributes, |entry| _ = tree.insert(entry.into()))).await?;
        let access_groups = settings.access_groups.iter().map(|it| &it.0);
        for dn in access_groups.chain(settings.clusters.iter().map(|it| &it.dn)) {
            if tree.at(dn).is_none()
                && let Some(node) = read(&mut connection, dn, &attributes).await?
            {
                tree.insert(node);
            }
        }
        // An entry of any other kind may have the DN that a new one needs.
        let others = format!("(!{ACCOUNTS_AND_GROUPS})");
        for unit in units {
            let note = |entry: &Entry| {
                if tree.at(&entry.dn).is_none() {
                    tree.insert(entry.into());
                }
            };
            (connection.search(&Search::under(&unit.dn, &others)?, &["1.1"], note)).await?;
        }
        let mut with_password = HashSet::new();
        let search = Search::under(&settings.base, WITH_PASSWORD)?;
        (connection.search(&search, &["1.1"], |it| {
            with_password.extend(tree.at(&it.dn))
        }))
        .await?;
        // The schema may be hidden from the bind DN, and keys must still be revoked.
        let schema_has_keys = shows_key_class || tree.nodes().any(|it| it.1.is_a(KEY_CLASS));
        Ok(Self {
            connection,
            tree,
            schema_has_keys,
            with_password,
        })
    }
}

async fn connect(settings: &Settings) -> Result<Connection, TreeError> {
    let (server, credentials) = (&settings.server, settings.server.credentials()?);
    let open = async |uri: &Uri| Connection::open(uri, server, &credentials).await;
    let answer = server.first_to_answer(0, open).await;
    Ok(answer.map_err(TreeError::Unreachable)?.value)
}

async fn read(
    connection: &mut Connection,
    dn: &str,
    attributes: &[&str],
) -> Result<Option<Node>, Fault> {
    Ok(connection
        .entry(dn, attributes)
        .await?
        .as_ref()
        .map(Node::from))
}

async fn has_key_class(connection: &mut Connection, base: &Node) -> Result<bool, Fault> {
    let place = base
        .value("subschemaSubentry")
        .filter(|it| dn::is_valid(it));
    let schema = read(
        connection,
        place.unwrap_or("cn=Subschema"),
        &["objectClasses"],
    )
    .await?;
    let name = format!("'{}'", KEY_CLASS.to_ascii_lowercase());
    let is_it = |class: &String| class.to_ascii_lowercase().contains(&name);
    Ok(schema.is_some_and(|it| it.values("objectClasses").iter().any(is_it)))
}
