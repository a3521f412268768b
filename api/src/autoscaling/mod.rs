//! `autoscaling.karmada.io/v1alpha1`: scaling a template by its copies' metrics, or by the clock.

mod cron;
mod hpa;

pub use self::{cron::*, hpa::*};
