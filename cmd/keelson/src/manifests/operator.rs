//! `keelson manifests operator`.

use clap::value_parser;
use keelson_api::keys::namespace;
use keelson_cli::{flags, output};
use keelson_install::{control_plane, operator, to_yaml};

use crate::init::ImagePullArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where the operator runs
    #[arg(short, long, value_name = "NAME", value_parser = flags::namespace, default_value = namespace::DEFAULT_SYSTEM)]
    namespace: String,
    /// An image with `keelson` on its PATH, for the operator and for the managers whose resource names none
    #[arg(long, value_parser = control_plane::check_image, default_value = keelson_membership::pull::RegisterRequest::DEFAULT_IMAGE)]
    image: String,
    #[command(flatten)]
    image_pull: ImagePullArgs,
    /// One works, and the others stand by
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=control_plane::MAX_REPLICAS.into()))]
    replicas: u32,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let objects = operator::manifests(&args.namespace, &args.image_pull.image(&args.image), args.replicas);
    output::line(to_yaml(&objects).trim_end())
}
