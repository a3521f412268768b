//! The flags for FederatedHPAs.

use std::{sync::LazyLock, time::Duration};

use keelson_cli::flags::GoDuration;
use keelson_controllers::AutoscalerSettings;

static DEFAULT: LazyLock<AutoscalerSettings> = LazyLock::new(AutoscalerSettings::default);
const SHORTEST_PERIOD: Duration = Duration::from_millis(100);

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Autoscaling")]
pub(super) struct AutoscalerFlags {
    /// How often each FederatedHPA reads its metrics
    #[arg(long = "horizontal-pod-autoscaler-sync-period", value_name = "DURATION")]
    #[arg(default_value_t = GoDuration(DEFAULT.sync_period))]
    sync_period: GoDuration,
    /// How far from its target a metric may be, as a fraction
    #[arg(long = "horizontal-pod-autoscaler-tolerance", value_name = "NUMBER", default_value_t = DEFAULT.tolerance)]
    tolerance: f64,
    /// How long a lower count must have been called for
    #[arg(long = "horizontal-pod-autoscaler-downscale-stabilization", value_name = "DURATION")]
    #[arg(default_value_t = GoDuration(DEFAULT.downscale_stabilization))]
    downscale_stabilization: GoDuration,
    /// How long after its start a pod's CPU counts only once it is Ready
    #[arg(long = "horizontal-pod-autoscaler-cpu-initialization-period", value_name = "DURATION")]
    #[arg(default_value_t = GoDuration(DEFAULT.cpu_initialization_period))]
    cpu_initialization_period: GoDuration,
    /// A pod that turned unready this soon after its start has never been Ready
    #[arg(long = "horizontal-pod-autoscaler-initial-readiness-delay", value_name = "DURATION")]
    #[arg(default_value_t = GoDuration(DEFAULT.initial_readiness_delay))]
    initial_readiness_delay: GoDuration,
}

impl AutoscalerFlags {
    /// These flags were once accepted with any value, so one that makes no sense is brought into range and not refused.
    pub(super) fn settings(&self) -> AutoscalerSettings {
        let mut settings = *DEFAULT;
        settings.sync_period = self.sync_period.0.max(SHORTEST_PERIOD);
        settings.tolerance = self.tolerance.max(0.0);
        settings.downscale_stabilization = self.downscale_stabilization.0;
        settings.cpu_initialization_period = self.cpu_initialization_period.0;
        settings.initial_readiness_delay = self.initial_readiness_delay.0;
        settings
    }
}
