use std::io::{self, Write};

use clap::builder::PossibleValuesParser;
use serde_json::Value;
use sup_targets::kubernetes::{Kubernetes, KyvernoKind, optional_kinds};
use yaml_rust2::{Yaml, YamlEmitter};

use crate::context::{Context, print};
use crate::error::Error;

#[derive(clap::Args)]
pub struct Arguments {
    /// The kind of policy. ValidatingPolicy needs Kyverno 1.17, and 1.19 deprecates ClusterPolicy
    #[arg(long, value_enum, ignore_case = true, default_value_t = Kind::ClusterPolicy)]
    kind: Kind,
    /// Leave out a kind of workload that the cluster lacks. May be repeated
    #[arg(long, value_name = "KIND", value_parser = PossibleValuesParser::new(optional_kinds()))]
    without: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
enum Kind {
    ClusterPolicy,
    ValidatingPolicy,
}

pub fn run(arguments: &Arguments, context: &Context) -> Result<(), Error> {
    let config = context.load_config()?;
    let target = config.settings.targets.find::<Kubernetes>();
    let kind = match arguments.kind {
        Kind::ClusterPolicy => KyvernoKind::ClusterPolicy,
        Kind::ValidatingPolicy => KyvernoKind::ValidatingPolicy,
    };
    let policies = (target.ok_or(Error::NoKubernetesTarget)?).kyverno(kind, &arguments.without)?;
    print(|out| {
        policies.iter().try_for_each(|policy| {
            let mut text = String::new();
            let dumped = YamlEmitter::new(&mut text).dump(&as_yaml(policy));
            dumped.map_err(io::Error::other)?;
            writeln!(out, "{text}")
        })
    })
}

fn as_yaml(value: &Value) -> Yaml {
    match value {
        Value::Null => Yaml::Null,
        Value::Bool(truth) => Yaml::Boolean(*truth),
        Value::Number(number) => Yaml::Real(number.to_string()),
        Value::String(text) => Yaml::String(text.clone()),
        Value::Array(items) => Yaml::Array(items.iter().map(as_yaml).collect()),
        Value::Object(fields) => {
            let fields = fields.iter();
            let fields = fields.map(|(key, value)| (Yaml::String(key.clone()), as_yaml(value)));
            Yaml::Hash(fields.collect())
        }
    }
}
