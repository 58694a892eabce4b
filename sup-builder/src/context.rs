//! What every command has at hand.

use std::io::{self, BufWriter, StdoutLock, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use sup_config::{Scalar, Time};
use sup_engine::{Engine, Locking, Next, Options, Run, RunError, Shutdown, Unfinished};
use sup_model::checked::StatedReason;
use sup_store::{SourceNote, Store};

use crate::config::Config;
use crate::error::Error;
use crate::escaping::SafeJson;
use crate::forwarding::{AFTER_A_COMMAND, AFTER_A_SYNC, forward};
use crate::watchdog::Watchdog;
use crate::why::Why;
use crate::{diagnostics, metrics, receipts};

#[derive(Clone)]
pub struct Context {
    pub config_file: PathBuf,
    pub store: Store,
    pub engine: Engine,
    /// Print nothing but errors.
    pub is_quiet: bool,
}

impl Context {
    /// Once for the process.
    pub fn start(config_file: PathBuf, is_quiet: bool) -> Self {
        diagnostics::start(is_quiet);
        let store = Store::from_environment();
        let file = config_file.clone();
        let reload = move |store: &Store| {
            // A pipe cannot be read twice.
            let config = file.is_file().then(|| Config::load(&file).ok())??;
            Some(config.in_force(store).ok()?.settings)
        };
        let engine = Engine {
            reload: Arc::new(reload),
            store: store.clone(),
            shutdown: Shutdown::default(),
            observer: metrics::export,
        };
        Self {
            config_file,
            store,
            engine,
            is_quiet,
        }
    }

    /// As `print`, for what `--quiet` hides.
    pub fn say(&self, write: impl FnOnce(&mut Output) -> io::Result<()>) -> Result<(), Error> {
        if self.is_quiet { Ok(()) } else { print(write) }
    }

    /// Without the last snapshot's defaults, which must not keep a sync from fetching the next.
    pub fn load_own_config(&self) -> Result<Config, Error> {
        Ok(Config::load(&self.config_file)?)
    }

    pub fn load_config(&self) -> Result<Config, Error> {
        Ok(self.load_own_config()?.in_force(&self.store)?)
    }

    pub fn sync(&self, config: &Config, options: Options) -> Result<Run, RunError> {
        let (unfinished, _watchdog) = self.publish(config, options);
        let outcome = unfinished.finish(|outcome| outcome);
        if !options.dry_run {
            receipts::post(
                &self.store,
                config.reporter(),
                options.full || options.force,
            );
            forward(&self.store, Some(&config.log), AFTER_A_SYNC);
        }
        outcome
    }

    /// All of a sync but its targets. The watchdog is to live until they are done.
    pub fn publish(&self, config: &Config, mut options: Options) -> (Unfinished, Option<Watchdog>) {
        // Nobody can tell when `serve` or a watch will run, so a `sync` that meets it has made no mistake.
        if (config.pushed().is_some() || self.store.is_watched())
            && options.locking == Locking::Fail
        {
            options.locking = Locking::WaitAlone;
        }
        for omission in config.bookkeeping.iter().flat_map(|it| &it.omissions) {
            tracing::warn!("{omission}");
        }
        let watchdog = (!options.dry_run).then(|| Watchdog::start(&config.settings));
        let upstream = config.input.upstream();
        (
            self.engine.publish(upstream, config, options),
            watchdog.flatten(),
        )
    }

    /// The log has who ran whatever is done through it.
    pub fn because(&self, reason: Option<StatedReason>) -> Self {
        let engine = self.engine.ordered(reason);
        Self {
            store: engine.store.clone(),
            engine,
            ..self.clone()
        }
    }

    /// Runs a command that the log records, other than a sync, and sends its entries on.
    pub fn ordered(
        &self,
        why: &Why,
        command: impl FnOnce(&Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let outcome = command(&self.because(why.reason.clone()));
        let config = self.load_own_config().ok();
        receipts::post(
            &self.store,
            config.as_ref().and_then(Config::reporter),
            false,
        );
        forward(
            &self.store,
            config.as_ref().map(|it| &it.log),
            AFTER_A_COMMAND,
        );
        outcome
    }

    /// What a sync would publish, and how each of several sources has fared.
    pub fn build(&self, config: &Config) -> Result<(Next, Vec<SourceNote>), RunError> {
        let cx = self.engine.read_only(config);
        let next = Next::build_or_reuse(config.input.upstream().next(&cx)?, &cx)?.0;
        Ok((next, cx.sources()))
    }
}

/// A time on the command line is written as in the configuration.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let time = Time::parse(text.parse().map_or(Scalar::Text(text), Scalar::Number));
    time.map(|it| it.0)
        .ok_or_else(|| format!("must be {}", Time::EXPECTED))
}

pub type Output = BufWriter<StdoutLock<'static>>;

/// Writes to standard output. A reader that has gone away, as `head` does, is no failure.
pub fn print(write: impl FnOnce(&mut Output) -> io::Result<()>) -> Result<(), Error> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Error::Output(cause)),
        _ => Ok(()),
    }
}

/// As `print`, for JSON.
pub fn print_json(
    write: impl FnOnce(&mut SafeJson<&mut Output>) -> io::Result<()>,
) -> Result<(), Error> {
    print(|out| write(&mut SafeJson(out)))
}
