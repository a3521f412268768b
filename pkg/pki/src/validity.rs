use std::time::Duration;

use jiff::Timestamp;
use rcgen::{CertificateParams, DistinguishedName};

/// When a certificate is valid. Of two, the one that was issued later is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Validity {
    pub start: Timestamp,
    pub end: Timestamp,
}

impl Validity {
    /// From 1975 to 4096, for a certificate that nothing renews.
    pub const UNLIMITED: Self =
        Self { start: Timestamp::constant(157_766_400, 0), end: Timestamp::constant(67_090_118_400, 0) };

    /// For a certificate that is issued `now`. It starts `clock_skew` earlier, so that a slow clock accepts it at once.
    pub fn starting(now: Timestamp, clock_skew: Duration, lifetime: Duration) -> Self {
        // X.509 has no year after 9999.
        const LONGEST: Duration = Duration::from_secs(1000 * 365 * 24 * 60 * 60);
        Self {
            start: now.checked_sub(clock_skew).unwrap_or(now),
            end: now.checked_add(lifetime.min(LONGEST)).unwrap_or(Timestamp::MAX),
        }
    }

    /// The time until expiry, or zero after it.
    pub fn left(&self, now: Timestamp) -> Duration {
        self.end.duration_since(now).try_into().unwrap_or_default()
    }

    /// How long it is until only `share` of the whole period is left.
    pub fn until_share_left(&self, share: f64, now: Timestamp) -> Duration {
        let reserve = Duration::try_from_secs_f64(self.left(self.start).as_secs_f64() * share).unwrap_or_default();
        self.left(now).saturating_sub(reserve)
    }

    /// The lifetime to ask Kubernetes for, to get another certificate like this one.
    ///
    /// Kubernetes backdates a certificate by five minutes, and adds those to the lifetime of a short one, which would
    /// then grow with every renewal. It issues no certificate for under ten minutes.
    pub fn as_requested(&self) -> Duration {
        const MINUTE: Duration = Duration::from_secs(60);
        let whole = self.left(self.start);
        if whole < 8 * 60 * MINUTE { whole.saturating_sub(5 * MINUTE).max(10 * MINUTE) } else { whole }
    }

    /// The parameters of a certificate with these dates and an empty subject.
    pub(crate) fn params(self) -> CertificateParams {
        let date =
            |at: Timestamp| rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(at.as_second().unsigned_abs());
        let mut params = CertificateParams::default();
        params.not_before = date(self.start);
        params.not_after = date(self.end);
        params.distinguished_name = DistinguishedName::new();
        params
    }
}
