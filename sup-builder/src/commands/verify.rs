use std::io::Write;

use super::{Context, print};
use crate::error::Error;
use crate::report;

pub fn run(context: &Context) -> Result<(), Error> {
    let live = context.store.served()?;
    live.check_access()?;
    let counts = report::describe(&live.verify()?);
    if context.console.quiet {
        return Ok(());
    }
    print(|out| {
        writeln!(
            out,
            "{} is sound: {counts}.",
            context.store.cache_path().display()
        )
    })
}
