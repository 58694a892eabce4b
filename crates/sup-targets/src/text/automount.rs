//! nsscache's `auto.master`, and beside it a file for each mount point.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sup_engine::{Live, TargetError, TargetReport};
use sup_model::tables::automount::Mount;
use sup_policy::automount::{Allowance, Layout, MASTER, Selection};
use sup_store::automount::{Keeper, SystemFolders, mount_points};

pub const NAME: &str = "automount";
const SECTION: &str = "[target.text]";

pub struct Automount {
    pub master: PathBuf,
    /// The master map is the admin's, and says which maps are wanted.
    pub has_local_master: bool,
    /// `maps` asks for it by name, so SUP takes over what nsscache has written.
    pub is_listed: bool,
    pub allowed: Vec<Allowance>,
}

impl Automount {
    pub fn apply(&self, live: Live<'_>, report: &mut TargetReport) -> Result<(), TargetError> {
        let (keeper, shown) = (Keeper::new(live.store, SECTION), self.master.display());
        let master = std::path::absolute(&self.master)?;
        let rows: Vec<Mount> = live.wanted.tables().rows()?;
        let (is_own, named) = (keeper.owns(&self.master), mount_points(&master));
        // As under nsscache, only force empties the maps.
        if rows.is_empty() && !(is_own && live.is_forced) {
            if is_own && !named.is_empty() {
                report.caution(format!("the source gives no mounts, so {shown} stays as it is. To empty it, run `sup-builder sync --force`"));
            }
            return Ok(());
        }
        if keeper.finds_foreign(&self.master) && !self.is_listed && !self.has_local_master {
            report.caution(format!(
                "{shown} is not SUP's, so no automount map is written. To replace it, list \"{NAME}\" in [target.text] maps, and to keep it, list only the others"
            ));
            return Ok(());
        }
        let name = master.file_name().unwrap_or_default().to_string_lossy();
        let folder = master.parent().unwrap_or(&master);
        let is_named =
            |point: &str, file: &Path| named.iter().any(|it| it.0 == point && it.1 == file);
        // The directory chooses these names, and /etc has programs such as auto.net.
        let is_taken = |point: &str, file: &Path| {
            let is_data = || file.metadata().is_ok_and(|it| it.mode() & 0o111 == 0);
            keeper.finds_foreign(file) && !(is_named(point, file) && is_data())
        };
        let ending = name.strip_prefix(MASTER).unwrap_or_default();
        let layout = Layout {
            master: &master,
            folder,
            ending,
            kind: "",
            is_taken: &is_taken,
        };
        let system = SystemFolders::of_this_host(live.store);
        let selection = Selection::of(rows, &self.allowed, |path| system.vetoes(path));
        (selection.warnings(SECTION, |_| true).into_iter()).for_each(|it| report.caution(it));
        let mut files = layout.files(&selection.mounts);
        if self.has_local_master {
            let tops = files
                .iter()
                .filter(|it| is_named(&it.mount_point, &it.path));
            let tops = Vec::from_iter(tops.map(|it| PathBuf::from(&it.mount_point)));
            files.retain(|file| {
                tops.iter()
                    .any(|it| Path::new(&file.mount_point).starts_with(it))
            });
        }
        let mut present = keeper.own_files_in(folder);
        present.retain(|it| *it != master);
        let changes = keeper.compare(files, present);
        if live.writer().is_some() {
            changes.make()?;
        }
        report.changes.extend(changes.list());
        Ok(())
    }
}
