use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use sup_io::bounded::Bound;
use sup_io::size::ByteSize;
use sup_io::text::{self, counted};
use sup_model::findings::IdField;
use sup_policy::audit::Cause;
use sup_policy::ledger::{Book, Export, ReleaseError, Released};
use sup_store::Ledger;

use super::id_lists;
use crate::context::{Context, print_json};
use crate::error::Error;
use crate::why::{Why, as_remark};

const IMPORT: Bound = Bound {
    size: ByteSize::mebibytes(1024),
    remedy: "Check that it is the right file, or import it in parts",
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List who holds each uid and gid, leavers included
    ///
    /// A holder is present (in the source), left, disabled (left, but kept parked), or imported
    /// (not yet seen in the source). The old id of somebody who was renumbered is marked former.
    List {
        /// Only those with this name or id
        #[arg(value_name = "NAME|ID")]
        wanted: Option<String>,
        /// List the ranges of subordinate ids instead
        #[arg(long)]
        subids: bool,
    },
    /// Let an id pass to somebody else. Whoever gets it owns the files that still bear it
    ///
    /// The pool gives out released ids last.
    Release(Release),
    /// Print the whole ledger as JSON
    Export,
    /// Add the holders in an export, a passwd file, a group file or a subuid file
    ///
    /// If anything conflicts with the ledger, nothing is imported. An id from a passwd file goes to
    /// the first record with that name, however late it arrives. Names that SUP made up are matched
    /// by making them up again. That fails for pool ids under names = "prefix", for namesakes
    /// without ids, and for people whose address or full name has changed. Only an export restores
    /// those.
    ///
    /// To give somebody who was taken for a newcomer their old uid back: run `ids release --force`
    /// for the new uid, import a passwd line that has the old one with --rematch, and sync.
    Import {
        /// - is standard input
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Forget the stable ids of those listed, so that the next sync finds them by name
        ///
        /// Leavers are not rematched, so that a namesake cannot inherit their id.
        #[arg(long)]
        rematch: bool,
        #[command(flatten)]
        why: Why,
    },
}

#[derive(clap::Args)]
pub struct Release {
    #[arg(required = true, value_name = "ID|NAME")]
    wanted: Vec<String>,
    /// Only a uid
    #[arg(long, conflicts_with = "group")]
    user: bool,
    /// Only a gid
    #[arg(long)]
    group: bool,
    /// Only subordinate ids, which otherwise go with their owner's uid
    #[arg(long, conflicts_with_all = ["user", "group"])]
    subids: bool,
    /// Even if its holder is still in the source
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    why: Why,
}

pub fn run(command: &Command, context: &Context) -> Result<(), Error> {
    match command {
        Command::List { wanted, subids } => match (existing(context)?, subids) {
            (book, true) => id_lists::ranges(&book.notes.subids, wanted.as_deref()),
            (book, false) => id_lists::holders(&book, wanted.as_deref()),
        },
        Command::Export => {
            let export = Export::of(&existing(context)?);
            print_json(|out| {
                serde_json::to_writer_pretty(&mut *out, &export)
                    .map_err(io::Error::from)
                    .and_then(|()| writeln!(out))
            })
        }
        Command::Release(arguments) => context.ordered(&arguments.why, |context| {
            edit(context, Cause::IdsRelease, |book| {
                release(book, arguments, context)
            })
        }),
        Command::Import {
            files,
            rematch,
            why,
        } => {
            let now = Timestamp::now().as_second();
            let exports = files
                .iter()
                .map(|file| Ok((file.as_path(), read(file, now)?)));
            let exports = exports.collect::<Result<_, Error>>()?;
            context.ordered(why, |context| {
                edit(context, Cause::IdsImport, |book| {
                    import(book, exports, *rematch, now, context)
                })
            })
        }
    }
}

/// An export of a ledger that is not there must not pass for a backup.
fn existing(context: &Context) -> Result<Book, Error> {
    let ledger = Ledger::open(&context.store)?;
    if ledger.is_new() {
        return Err(Error::NoLedger);
    }
    Ok(ledger.book)
}

/// What a change to the ledger came to.
struct Edit {
    /// To print.
    lines: Vec<String>,
    /// These two are for the log.
    remarks: Vec<String>,
    released: Vec<Released>,
}

/// All of `change` is saved, or none of it.
fn edit(
    context: &Context,
    by: Cause,
    change: impl FnOnce(&mut Book) -> Result<Edit, Error>,
) -> Result<(), Error> {
    let writer = context.store.wait_for_lock()?;
    let mut ledger = Ledger::open(&context.store)?;
    let Edit {
        lines,
        remarks,
        released,
    } = change(&mut ledger.book)?;
    writer.save_ledger(ledger)?;
    context.engine.log_command(&writer, by, remarks, &released);
    context.say(|out| lines.iter().try_for_each(|line| writeln!(out, "{line}")))
}

fn release(book: &mut Book, arguments: &Release, context: &Context) -> Result<Edit, Error> {
    let fields: &[IdField] = match (arguments.user, arguments.group) {
        (true, _) => &[IdField::Uid],
        (_, true) => &[IdField::Gid],
        _ => &[IdField::Uid, IdField::Gid],
    };
    let (mut all, overrides) = (Vec::new(), context.store.overrides()?);
    let ranges_before = book.notes.subids.released.len();
    for wanted in &arguments.wanted {
        if arguments.subids {
            book.release_subids(wanted, arguments.force)?;
            continue;
        }
        let released = book.release(wanted, fields, arguments.force)?;
        let mut uids = released.iter().filter(|it| it.field == IdField::Uid);
        if let Some(it) = uids.find(|it| overrides.lock_of(it.id).is_some()) {
            return Err(ReleaseError::Locked(it.name.clone(), it.id).into());
        }
        all.extend(released);
    }
    let line = |it: &Released| format!("Released {} {} of {}.", it.field, it.id, it.name);
    let mut lines = Vec::from_iter(all.iter().map(line));
    let ranges = book.notes.subids.released[ranges_before..].iter();
    let ranges = Vec::from_iter(
        ranges.map(|it| format!("Released the subordinate ids {it} of {}.", it.name)),
    );
    let flag = arguments.force.then(|| "with --force".into());
    let remarks = Vec::from_iter(ranges.iter().map(|it| as_remark(it)).chain(flag));
    lines.extend(ranges);
    lines.push("Files that still bear a released id will belong to its next holder.".into());
    Ok(Edit {
        lines,
        remarks,
        released: all,
    })
}

fn describe(file: &Path) -> String {
    if file == Path::new("-") {
        "standard input".into()
    } else {
        file.display().to_string()
    }
}

fn not_imported(file: &Path, cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::Import {
        file: describe(file),
        cause: cause.into(),
    }
}

fn read(file: &Path, now: i64) -> Result<Export, Error> {
    // Somebody is watching, so a pipe may take its time.
    let bytes = if file == Path::new("-") {
        IMPORT.read_text(io::stdin())
    } else if file.is_file() {
        IMPORT.read_file(file)
    } else {
        File::open(file).and_then(|pipe| IMPORT.read_text(pipe))
    };
    let bytes = bytes.map_err(|cause| not_imported(file, cause))?;
    let decoded = text::decode_file(&bytes).map_err(|cause| not_imported(file, cause))?;
    Export::parse(&decoded.text, now).map_err(|cause| not_imported(file, cause))
}

fn import(
    book: &mut Book,
    exports: Vec<(&Path, Export)>,
    rematch: bool,
    now: i64,
    context: &Context,
) -> Result<Edit, Error> {
    let is_restoring = book.notes.awaits_import;
    let mut lines = Vec::new();
    for (file, export) in exports {
        let ranges_before = book.notes.subids.held.len();
        let [users, groups] = book
            .import(export, rematch)
            .map_err(|cause| not_imported(file, cause))?;
        let (users, groups) = (counted(users, "new user"), counted(groups, "new group"));
        lines.push(format!(
            "Imported {users} and {groups} from {}.",
            describe(file)
        ));
        let ranges = book.notes.subids.held.len() - ranges_before;
        lines.extend((ranges > 0).then(|| format!("Imported {}.", counted(ranges, "subid range"))));
    }
    if let Some(live) = context
        .store
        .live()
        .ok()
        .flatten()
        .filter(|live| is_restoring && live.verify().is_ok())
    {
        let added = book.import_cache(&live.cache()?, now);
        lines.extend((added > 0).then(|| format!("Added {added} more from the live cache.")));
    }
    let flag = rematch.then(|| "with --rematch".into());
    let remarks = Vec::from_iter(lines.iter().map(|it| as_remark(it)).chain(flag));
    Ok(Edit {
        lines,
        remarks,
        released: Vec::new(),
    })
}
