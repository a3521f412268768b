//! The flags for the scheduler estimator and the descheduler.

use keelson_cli::flags::GoDuration;
use keelson_controllers::{DeschedulerOptions, EstimatorOptions};

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Scheduling by capacity")]
pub(super) struct CapacityFlags {
    /// Ask each member how many replicas fit on its nodes
    #[arg(long)]
    enable_scheduler_estimator: bool,
    /// Don't ask pull members
    #[arg(long)]
    disable_scheduler_estimator_in_pull_mode: bool,
    /// How long a member may take to answer, or 0 for the default
    #[arg(long, value_name = "DURATION", default_value_t = GoDuration(EstimatorOptions::default().timeout))]
    scheduler_estimator_timeout: GoDuration,
    /// How often the descheduler looks at a Deployment that lacks ready replicas
    #[arg(long, value_name = "DURATION", value_parser = GoDuration::positive)]
    #[arg(default_value_t = GoDuration(DeschedulerOptions::default().interval))]
    descheduling_interval: GoDuration,
    /// How long a pod must have been unschedulable for the descheduler to move its replica
    #[arg(long, value_name = "DURATION")]
    #[arg(default_value_t = GoDuration(DeschedulerOptions::default().unschedulable_threshold))]
    unschedulable_threshold: GoDuration,
}

impl CapacityFlags {
    pub(super) fn estimator(&self) -> Option<EstimatorOptions> {
        let mut options = EstimatorOptions::default();
        options.asks_pull_members = !self.disable_scheduler_estimator_in_pull_mode;
        if !self.scheduler_estimator_timeout.0.is_zero() {
            options.timeout = self.scheduler_estimator_timeout.0;
        }
        self.enable_scheduler_estimator.then_some(options)
    }

    pub(super) fn descheduler(&self) -> DeschedulerOptions {
        let mut options = DeschedulerOptions::default();
        options.interval = self.descheduling_interval.0;
        options.unschedulable_threshold = self.unschedulable_threshold.0;
        options
    }
}
