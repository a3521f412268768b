//! Karmada's flags that have no effect in Keelson. Their values are checked, their use causes a warning, and the help
//! leaves them out.

use std::marker::PhantomData;

use clap::{Arg, ArgMatches, Command, FromArgMatches, parser::ValueSource, value_parser};

use super::GoDuration;

/// The type of an ignored flag's value.
#[derive(Clone, Copy)]
pub enum FlagType {
    Boolean,
    Duration,
    Count,
    Number,
    Text,
}

/// A set of ignored flags. Each row has a type of value, and the names of the flags of that type, separated by spaces.
pub trait FlagTable {
    const ROWS: &[(FlagType, &str)];

    fn flags() -> impl Iterator<Item = (FlagType, &'static str)> {
        Self::ROWS.iter().flat_map(|(value, names)| names.split_whitespace().map(|name| (*value, name)))
    }
}

/// The logging flags of every Karmada program.
pub struct Klog;

impl FlagTable for Klog {
    const ROWS: &[(FlagType, &str)] = &[
        (
            FlagType::Boolean,
            "add-dir-header alsologtostderr legacy-stderr-threshold-behavior log-json-split-stream log-text-split-stream
             logtostderr one-output skip-headers skip-log-headers",
        ),
        (FlagType::Duration, "log-flush-frequency"),
        (FlagType::Count, "log-file-max-size"),
        (
            FlagType::Text,
            "alsologtostderrthreshold log-backtrace-at log-dir log-file log-json-info-buffer-size
             log-text-info-buffer-size stderrthreshold vmodule",
        ),
    ];
}

/// The flags that karmada-controller-manager and karmada-agent share.
pub(crate) struct DaemonFlags;

impl FlagTable for DaemonFlags {
    const ROWS: &[(FlagType, &str)] = &[
        (FlagType::Boolean, "enable-pprof"),
        (FlagType::Duration, "resync-period"),
        (FlagType::Count, "rate-limiter-bucket-size rate-limiter-qps"),
        (FlagType::Text, "profiling-bind-address"),
    ];
}

/// The flags of the table `T` that were given on the command line.
pub struct Ignored<T>(Vec<&'static str>, PhantomData<T>);

impl<T> Ignored<T> {
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|name| warning(&format!("--{name}")))
    }
}

pub fn warning(setting: &str) -> String {
    format!("{setting} has no effect in Keelson")
}

impl<T: FlagTable> clap::Args for Ignored<T> {
    fn augment_args(command: Command) -> Command {
        command.args(T::flags().map(|(value, name)| {
            let arg = Arg::new(name).long(name).value_name("VALUE").hide(true);
            match value {
                FlagType::Boolean => arg.value_parser(super::boolean),
                FlagType::Duration => arg.value_parser(value_parser!(GoDuration)),
                FlagType::Count => arg.value_parser(value_parser!(u32)),
                FlagType::Number => arg.value_parser(super::non_negative),
                FlagType::Text => arg,
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<T: FlagTable> FromArgMatches for Ignored<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let names = T::flags().map(|(_, name)| name);
        Ok(Self(
            names.filter(|name| matches.value_source(name) == Some(ValueSource::CommandLine)).collect(),
            PhantomData,
        ))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}
