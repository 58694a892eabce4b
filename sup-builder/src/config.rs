//! The whole configuration: each crate reads its own section, and they are put together here.

use std::collections::HashSet;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use sup_config::cluster_defaults::CLUSTER;
use sup_config::{
    ConfigError, Description, Effective, Keys as _, Place, Section, Table, Tree, cluster_defaults,
};
use sup_engine::{ClusterSettings, Configuration, Digest, Scope, Settings, Setup, Targets};
use sup_fleet::publisher::Publisher;
use sup_fleet::receipts::Reporter;
use sup_fleet::subscriber::Subscriber;
use sup_migrate::{Bookkeeping, Format};
use sup_node::{NodeKeys, NodeSettings, Role, homes};
use sup_policy::access::{Access, AccessKeys};
use sup_policy::accounts::{AccountKeys, Accounts};
use sup_policy::guard::{Guard, GuardKeys};
use sup_scim::client::pushed::Pushed;
use sup_store::Store;

use crate::forwarding::{LogKeys, Sockets};
use crate::input::{Input, is_follower, source_defaults};
use crate::kinds;
use crate::metrics::StatusKeys;

pub const DEFAULT_FILE: &str = "/etc/sup/sup.toml";

/// Those between `[source]` and `[target]`, whose keys depend on no kind.
pub const SECTIONS: [(&str, &Description); 6] = [
    ("accounts", AccountKeys::DESCRIPTION),
    ("access", AccessKeys::DESCRIPTION),
    ("guard", GuardKeys::DESCRIPTION),
    ("node", NodeKeys::DESCRIPTION),
    ("status", StatusKeys::DESCRIPTION),
    ("log", LogKeys::DESCRIPTION),
];

pub struct Config {
    pub input: Input,
    pub settings: Arc<Settings>,
    /// It is among the targets too.
    pub node: NodeSettings,
    /// Whether `[accounts] id_pool` may be set.
    pub takes_id_pool: bool,
    pub log: Sockets,
    /// Only from an nsscache.conf.
    pub bookkeeping: Option<Bookkeeping>,
    /// As the files have it, without the cluster's defaults.
    own: Rc<Tree>,
}

impl Config {
    /// Reads a sup.toml or an nsscache.conf, and the drop-ins beside it.
    pub fn load(file: &Path) -> Result<Self, ConfigError> {
        if !file.try_exists().unwrap_or(true) {
            return Err(ConfigError::NoFile(file.into()));
        }
        let text = sup_config::read_file(file)?;
        let (table, bookkeeping) = parse(file, &text)?;
        sup_config::warn_of_latin1(&text, &table, |text| parse(file, text).map(|it| it.0));
        let own = completed(Tree::with_drop_ins(file, table)?)?;
        let config = Self::read(&own, &own, "")?;
        let name = config.subscriber().and_then(Subscriber::node_name);
        sup_io::host::set_node_name(name.map(ToString::to_string));
        Ok(Self {
            bookkeeping,
            ..config
        })
    }

    /// Whether a file with these settings would load.
    pub fn check(file: &Path, table: Table) -> Result<(), ConfigError> {
        Self::of_table(file, table).map(drop)
    }

    pub(crate) fn of_table(file: &Path, table: Table) -> Result<Self, ConfigError> {
        let own = completed(Tree::new(file, table))?;
        Self::read(&own, &own, "")
    }

    /// With a publisher's defaults laid under its own keys.
    pub fn under(&self, defaults: &str) -> Result<Self, ConfigError> {
        Self::read(
            &cluster_defaults::lay_under(&self.own, defaults)?,
            &self.own,
            defaults,
        )
    }

    pub fn setup(&self) -> Setup<'_> {
        Setup {
            upstream: self.input.upstream(),
            settings: &self.settings,
        }
    }

    pub fn follows_snapshots(&self) -> bool {
        matches!(self.input, Input::Snapshot(_))
    }

    fn subscriber(&self) -> Option<&Subscriber> {
        match &self.input {
            Input::Snapshot(subscriber) => Some(subscriber),
            Input::Source(_) | Input::Sources(_) => None,
        }
    }

    /// If this is a node that writes receipts.
    pub fn reporter(&self) -> Option<Arc<Reporter>> {
        self.subscriber()?.reporter()
    }

    pub fn publisher(&self) -> Option<&Publisher> {
        self.settings.targets.find()
    }

    /// The source, if it is what `serve` receives.
    pub fn pushed(&self) -> Option<&Pushed> {
        match &self.input {
            Input::Source(source) => source.source(),
            Input::Sources(sources) => sources.source(),
            Input::Snapshot(_) => None,
        }
    }

    /// The defaults of the last snapshot, if that is the source and there has been one.
    pub fn kept_defaults(&self, store: &Store) -> Option<String> {
        self.subscriber()?.last_defaults(store)
    }

    /// As the last sync had it.
    pub fn in_force(self, store: &Store) -> Result<Self, ConfigError> {
        match self.kept_defaults(store) {
            Some(defaults) => self.under(&defaults),
            None => Ok(self),
        }
    }

    /// What each key comes to.
    pub fn effective(&self, defaults: Option<&str>) -> Result<Effective, ConfigError> {
        let tree = cluster_defaults::lay_under(&self.own, defaults.unwrap_or_default())?;
        Self::read(&tree, &self.own, defaults.unwrap_or_default())?;
        let mut effective = tree.effective.take();
        defaults
            .map(|it| cluster_defaults::mark(&mut effective, it))
            .transpose()?;
        Ok(effective)
    }

    fn read(tree: &Tree, own: &Rc<Tree>, defaults: &str) -> Result<Self, ConfigError> {
        let sections = section_names();
        let root = Section::root(tree, &sections)?;
        let mut accounts = Accounts::read(&root, source_defaults(&root)?)?;
        let respelled = (accounts.with_published_names(tree)).filter(|_| !is_follower(&root));
        let root = respelled.map_or(Ok(root), |it| Section::root(&it, &sections))?;
        let (access, guard) = (Access::read(&root)?, Guard::read(&root)?);
        let mut node = NodeSettings::read(&root, &accounts)?;
        let cluster = cluster_settings(&root, &accounts)?;
        let (input, mut targets) = (Input::read(&root, &accounts)?, kinds::read_targets(&root)?);
        let follows_snapshots = matches!(input, Input::Snapshot(_));
        if follows_snapshots {
            (accounts.ledger, node.role) = (false, Role::Follower);
        } else if targets.iter().any(|it| it.scope() == Scope::Fleet)
            && !root.unchecked_section(CLUSTER)?.has(sup_node::NAME)
        {
            node.role = Role::Publisher;
        }
        targets.push(Box::new(node.clone()));
        let mut homes = input.named().iter().map(|it| &it.rules.accounts.homes);
        let makes_sources_homes = node.switches.homes
            && (accounts.homes.follow_the_source() || homes.any(|it| it.follow_the_source()));
        let (metrics_file, stuck_after) = StatusKeys::read(&root)?;
        let takes_id_pool = accounts.ledger && source_defaults(&root)?.ids_come_from.is_none();
        let settings = Settings {
            digest: Digest::of((cluster_defaults::as_text(&own.table) + defaults).as_bytes()),
            accounts,
            access,
            access_text: root.own_access(),
            cluster_defaults: defaults.into(),
            empty_login: empty_login(&root)?,
            cluster,
            guard,
            sudo_group: node.sudo_group.clone(),
            unsafe_homes: if makes_sources_homes {
                homes::danger::unsafe_homes
            } else {
                |_| HashSet::new()
            },
            is_admitted_elsewhere: follows_snapshots,
            targets: Targets::new(targets),
            metrics_file,
            stuck_after,
        };
        Ok(Self {
            input,
            settings: settings.into(),
            node,
            takes_id_pool,
            log: Sockets::read(&root)?,
            bookkeeping: None,
            own: Rc::clone(own),
        })
    }
}

fn section_names() -> Vec<&'static str> {
    [
        &["source", "sources"][..],
        &SECTIONS.map(|it| it.0)[..],
        &[CLUSTER, "target"],
    ]
    .concat()
}

fn completed(mut own: Tree) -> Result<Rc<Tree>, ConfigError> {
    let has_publisher = is_follower(&Section::root(&own, &section_names())?);
    cluster_defaults::inherit_restrictions(&mut own.table, has_publisher);
    Ok(own.into())
}

/// For each table that `[cluster]` lacks, the host's own serves.
fn cluster_settings(
    root: &Section,
    accounts: &Accounts,
) -> Result<Option<ClusterSettings>, ConfigError> {
    if !root.has(CLUSTER) {
        return Ok(None);
    }
    let cluster = root.section(CLUSTER, &cluster_defaults::SECTIONS)?;
    let parent_of = |table| if cluster.has(table) { &cluster } else { root };
    let host_name = cluster.unchecked_section("access")?.lazy::<()>("host_name");
    if host_name.is_set() {
        return Err(host_name.invalid(
            "would give every node one name. Set it under [access], on the host that it names",
        ));
    }
    // So that an error names its line.
    Access::read(parent_of("access"))?;
    let text = root.cluster_defaults();
    let settings = ClusterSettings {
        access: Access::of_defaults(&text)?,
        text,
        empty_login: empty_login(parent_of("access"))?,
        sudo_group: (parent_of("node").table::<NodeKeys>("node")?).sudo_group(accounts)?,
    };
    let has_tables = cluster_defaults::SECTIONS.iter().any(|it| cluster.has(it));
    Ok(has_tables.then_some(settings))
}

fn empty_login(root: &Section) -> Result<Option<Place>, ConfigError> {
    let login = root.unchecked_section("access")?.lazy::<()>("login");
    let list = login.unchecked().and_then(|it| it.as_array());
    Ok(list
        .is_some_and(Vec::is_empty)
        .then(|| login.key().place().clone()))
}

fn parse(file: &Path, text: &str) -> Result<(Table, Option<Bookkeeping>), ConfigError> {
    match Format::of(text) {
        None => Ok((sup_config::parse(file, text)?, None)),
        Some(format @ Format::Nsscache) => format.translate(file, text)?.into_runnable(),
        Some(other) => {
            let (path, format) = (file.into(), other.name());
            Err(ConfigError::NeedsMigration { path, format })
        }
    }
}

impl Configuration for Config {
    fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    fn settings_under(&self, defaults: &str) -> Result<Arc<Settings>, ConfigError> {
        Ok(self.under(defaults)?.settings)
    }

    fn as_written(&self) -> String {
        cluster_defaults::as_text(&self.own.table)
    }
}
