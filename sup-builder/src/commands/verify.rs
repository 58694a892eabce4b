use std::io::Write;

use tracing::warn;

use crate::context::Context;
use crate::error::Error;
use crate::report;

pub fn run(context: &Context) -> Result<(), Error> {
    let counts = report::describe(&context.store.check()?);
    if context.store.is_closed_to_others() {
        let advice = "other users cannot enter the cache's folder, so nobody resolves for them. Run chmod 755 on it";
        warn!("{advice}");
    }
    context.say(|out| {
        writeln!(
            out,
            "{} is sound: {counts}.",
            context.store.cache_path().display()
        )
    })
}
