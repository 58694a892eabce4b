use std::io::Write;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use tracing::error;

use super::exit_status::WRONG_USAGE;
use super::job::Job;
use super::timestamps::{MODIFY, UPDATE};
use crate::context::print;
use crate::error::Error;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print times as seconds since 1970
    #[arg(long)]
    epoch: bool,
    /// The text for each time, with %(map)s, %(key)s and %(value)s
    #[arg(
        long,
        value_name = "FORMAT",
        default_value = "NSS map: %(map)s\n%(key)s: %(value)s"
    )]
    template: String,
    /// The same for automount maps, which also have %(automount)s
    #[arg(
        long,
        value_name = "FORMAT",
        default_value = "NSS map: %(map)s\nAutomount map: %(automount)s\n%(key)s: %(value)s"
    )]
    automount_template: String,
}

pub fn run(arguments: &Arguments, job: &Job) -> Result<u8, Error> {
    let mut text = String::new();
    let parts = |map| (job.timestamps.parts(map).into_iter()).map(move |it| (map, it));
    for (map, (name, file)) in job.maps.iter().map(String::as_str).flat_map(parts) {
        let file = file.map(|it| it.display().to_string());
        let (flag, template, own) = match file {
            Some(_) => (
                "automount-",
                &arguments.automount_template,
                "%(automount)s, ",
            ),
            None => ("", &arguments.template, ""),
        };
        for event in [MODIFY, UPDATE] {
            let key = format!("last-{event}-timestamp");
            let value = describe(job.timestamps.read(&name, event), arguments.epoch);
            let mut fields = vec![("map", map), ("key", &key), ("value", &value)];
            fields.extend(file.as_deref().map(|it| ("automount", it)));
            let Some(filled) = fill(template, &fields) else {
                error!("--{flag}template may hold only %(map)s, {own}%(key)s, %(value)s and %%");
                return Ok(WRONG_USAGE);
            };
            text += &(filled + "\n");
        }
    }
    print(|out| out.write_all(text.as_bytes())).map(|()| 0)
}

fn describe(time: Option<Timestamp>, as_epoch: bool) -> String {
    match (time, as_epoch) {
        (time, true) => time.map_or(0, Timestamp::as_second).to_string(),
        (None, false) => "Unknown".into(),
        (Some(time), false) => time
            .to_zoned_datetime(TimeZone::system())
            .strftime("%a %b %e %H:%M:%S %Y")
            .to_string(),
    }
}

/// Python's `%` with names, as in `%(map)s`, `%(map)-10s` and `%(value)d`.
fn fill(mut template: &str, fields: &[(&str, &str)]) -> Option<String> {
    let mut text = String::new();
    while let Some((plain, rest)) = template.split_once('%') {
        text += plain;
        if let Some(rest) = rest.strip_prefix('%') {
            text.push('%');
            template = rest;
            continue;
        }
        let (name, rest) = rest.strip_prefix('(')?.split_once(')')?;
        let (_, value) = fields.iter().find(|(known, _)| *known == name)?;
        let (width, rest) = rest.split_once(['s', 'd', 'i'])?;
        let width: i8 = if width.is_empty() {
            0
        } else {
            width.parse().ok()?
        };
        let columns = width.unsigned_abs().into();
        text += &if width < 0 {
            format!("{value:<columns$}")
        } else {
            format!("{value:>columns$}")
        };
        template = rest;
    }
    Some(text + template)
}
