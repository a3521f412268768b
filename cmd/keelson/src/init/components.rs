//! The flags that `init` has for each component.

use std::marker::PhantomData;

use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches, value_parser};
use keelson_cli::flags::{
    self, List,
    ignored::{FlagTable, FlagType},
};
use keelson_install::control_plane::{self, Image, Workload};

#[derive(clap::Args)]
pub(crate) struct ImagePullArgs {
    /// When images are pulled
    #[arg(long, value_name = "POLICY", value_parser = control_plane::PULL_POLICIES, default_value = "IfNotPresent")]
    image_pull_policy: String,
    /// Secrets in the namespace with which images are pulled
    #[arg(long, value_name = "NAMES", value_parser = |text: &str| List::parse(text, flags::object_name))]
    image_pull_secrets: Vec<List<String>>,
}

impl ImagePullArgs {
    pub(crate) fn image(&self, name: &str) -> Image {
        let pull_secrets = List::concat(&self.image_pull_secrets);
        Image { name: name.into(), pull_policy: self.image_pull_policy.clone(), pull_secrets }
    }
}

pub(super) trait Component {
    /// The prefix of the component's flags.
    const NAME: &str;
    const MAX_REPLICAS: u32 = control_plane::MAX_REPLICAS;
    const IMAGE_ALIAS: Option<&str> = None;
}

pub(super) struct Etcd;
pub(super) struct ApiServer;
pub(super) struct KubeControllerManager;
pub(super) struct Manager;

impl Component for Etcd {
    const NAME: &str = "etcd";
    const MAX_REPLICAS: u32 = control_plane::MAX_ETCD_MEMBERS;
}

impl Component for ApiServer {
    const NAME: &str = "karmada-apiserver";
}

impl Component for KubeControllerManager {
    const NAME: &str = "karmada-kube-controller-manager";
}

impl Component for Manager {
    const NAME: &str = "karmada-controller-manager";
    const IMAGE_ALIAS: Option<&str> = Some("image");
}

/// One component's `--NAME-image`, `--NAME-replicas`, `--NAME-priority-class` and `--NAME-extra-args`.
pub(super) struct ComponentArgs<C> {
    pub(super) image: Option<String>,
    replicas: u32,
    priority_class: String,
    pub(super) extra_args: Vec<String>,
    component: PhantomData<C>,
}

impl<C> ComponentArgs<C> {
    pub(super) fn workload(&self, default_image: &str, image_pull: &ImagePullArgs) -> Workload {
        Workload {
            image: image_pull.image(self.image.as_deref().unwrap_or(default_image)),
            replicas: self.replicas,
            priority_class: self.priority_class.clone(),
            extra_args: self.extra_args.clone(),
            ..Workload::default()
        }
    }
}

impl<C: Component> clap::Args for ComponentArgs<C> {
    fn augment_args(command: Command) -> Command {
        let flag = |end: &str, value: &'static str, help: &'static str| {
            let name = format!("{}-{end}", C::NAME);
            Arg::new(&name).long(name).value_name(value).help(help).help_heading(format!("Component {}", C::NAME))
        };
        let replicas = value_parser!(u32).range(1..=C::MAX_REPLICAS.into());
        command.args([
            flag("image", "IMAGE", "Its image")
                .value_parser(control_plane::check_image)
                .visible_aliases(C::IMAGE_ALIAS),
            flag("replicas", "N", "How many pods it has").value_parser(replicas).default_value("1"),
            flag("priority-class", "NAME", "Its pods' priority class, if not empty")
                .default_value(control_plane::PRIORITY_CLASS),
            flag("extra-args", "--FLAG=VALUE,...", "More flags, which take the place of those with the same names")
                .value_parser(extra_args)
                .action(ArgAction::Append),
        ])
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<C: Component> FromArgMatches for ComponentArgs<C> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let id = |end| format!("{}-{end}", C::NAME);
        let uses = matches.get_many::<ExtraArgs>(&id("extra-args")).into_iter().flatten();
        Ok(Self {
            image: matches.get_one(&id("image")).cloned(),
            replicas: matches.get_one(&id("replicas")).copied().unwrap_or_default(),
            priority_class: matches.get_one(&id("priority-class")).cloned().unwrap_or_default(),
            extra_args: uses.flat_map(|args| args.0.clone()).collect(),
            component: PhantomData,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

#[derive(Clone)]
pub(super) struct ExtraArgs(pub(super) Vec<String>);

/// A comma starts the next flag only before two dashes, so `--controllers=*,-namespace` stays whole.
pub(super) fn extra_args(text: &str) -> Result<ExtraArgs, String> {
    let mut args = Vec::<String>::new();
    for item in List::concat(&[flags::strings(text)?]) {
        match args.last_mut() {
            _ if item.starts_with("--") => args.push(item),
            Some(last) => *last = format!("{last},{item}"),
            None => return Err("expected flags such as --v=2".into()),
        }
    }
    Ok(ExtraArgs(args))
}

/// The flags of `karmadactl init` that Keelson accepts and has no use for.
pub(super) struct IgnoredFlags;

impl FlagTable for IgnoredFlags {
    const ROWS: &[(FlagType, &str)] = &[
        (FlagType::Count, "karmada-aggregated-apiserver-replicas karmada-scheduler-replicas karmada-webhook-replicas"),
        (
            FlagType::Text,
            "crds etcd-init-image karmada-pki karmada-aggregated-apiserver-extra-args karmada-aggregated-apiserver-image
             karmada-aggregated-apiserver-priority-class karmada-scheduler-image karmada-scheduler-priority-class
             karmada-webhook-extra-args karmada-webhook-image karmada-webhook-priority-class",
        ),
    ];
}
