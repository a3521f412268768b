//! When the rules of a CronFederatedHPA fire. Each rule's next time is stored in the status, so a restart loses none.

use std::cmp::Ordering;

use croner::{
    CivilDate, CivilDateTime, CivilTime, Cron, CronDateTime, Resolution, Weekday,
    errors::CronError,
    parser::{CronParser, Seconds, Year},
};
use jiff::{SignedDuration, Timestamp, Zoned, civil, tz::TimeZone};
use keelson_api::autoscaling::{CronRule, Execution, RuleHistory};

const DEFAULT_HISTORY_LIMIT: usize = 3;

pub struct Schedule {
    cron: Cron,
    zone: TimeZone,
}

#[derive(Debug, thiserror::Error)]
pub enum ScheduleError {
    #[error("must be five cron fields, or a descriptor such as @hourly: {0}")]
    Pattern(CronError),
    #[error("must be an IANA name, such as Europe/Berlin")]
    Zone,
}

impl Schedule {
    pub fn of(rule: &CronRule) -> Result<Self, ScheduleError> {
        let parser =
            CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true).build();
        let zone = match rule.time_zone.as_str() {
            "" | "Local" => TimeZone::try_system().unwrap_or(TimeZone::UTC),
            name => TimeZone::get(name).map_err(|_| ScheduleError::Zone)?,
        };
        Ok(Self { cron: parser.parse(&rule.schedule).map_err(ScheduleError::Pattern)?, zone })
    }

    /// `None` for a date that never comes.
    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        Some(self.cron.find_next_occurrence(&self.local(time), false).ok()?.0.timestamp())
    }

    /// The latest time that has come since `awaited`, which the rule was waiting for. `None` if that is still ahead, or
    /// is not one of this schedule's times because the rule has been edited.
    pub fn due(&self, awaited: Timestamp, now: Timestamp) -> Option<Timestamp> {
        let is_own = self.next_after(awaited.checked_sub(SignedDuration::from_secs(1)).ok()?) == Some(awaited);
        let latest = self.cron.find_previous_occurrence(&self.local(now), true).ok().map(|time| time.0.timestamp());
        (is_own && awaited <= now).then(|| latest.map_or(awaited, |latest| latest.max(awaited)))
    }

    fn local(&self, time: Timestamp) -> LocalTime {
        LocalTime(Timestamp::from_second(time.as_second()).unwrap_or(time).to_zoned(self.zone.clone()))
    }
}

/// Says which rule is for a date that never comes, such as 31 February.
pub fn never_firing(rules: &[CronRule]) -> Option<String> {
    let never_fires =
        |rule: &&CronRule| Schedule::of(rule).is_ok_and(|it| it.next_after(Timestamp::UNIX_EPOCH).is_none());
    rules.iter().find(never_fires).map(|rule| format!("The rule {} is for a date that never comes.", rule.name))
}

/// Adds one firing to a rule's record, and cuts that to its limits. `outcome` has the cause of a failure.
pub fn record(history: &mut RuleHistory, rule: &CronRule, due: Timestamp, now: Timestamp, outcome: Result<(), String>) {
    let mut execution = Execution::default();
    execution.schedule_time = due.into();
    execution.execution_time = now.into();
    let (list, limit) = match outcome {
        Ok(()) => {
            execution.applied_replicas = rule.target_replicas;
            execution.applied_min_replicas = rule.target_min_replicas;
            execution.applied_max_replicas = rule.target_max_replicas;
            (&mut history.successful_executions, rule.successful_history_limit)
        }
        Err(cause) => {
            execution.message = cause;
            (&mut history.failed_executions, rule.failed_history_limit)
        }
    };
    list.insert(0, execution);
    list.truncate(limit.and_then(|limit| limit.try_into().ok()).unwrap_or(DEFAULT_HISTORY_LIMIT));
}

/// Lets croner work with the version of jiff that kube uses.
#[derive(Clone)]
struct LocalTime(Zoned);

impl CronDateTime for LocalTime {
    fn to_civil(&self) -> CivilDateTime {
        let time = &self.0;
        let [month, day, hour, minute, second] = [time.month(), time.day(), time.hour(), time.minute(), time.second()]
            .map(|part| part.unsigned_abs().into());
        CivilDateTime::new(
            CivilDate::from_parts_unchecked(time.year().into(), month, day),
            CivilTime::from_parts_unchecked(hour, minute, second),
        )
    }

    fn civil_weekday(&self) -> Weekday {
        Weekday::from_days_from_sunday(self.0.weekday().to_sunday_zero_offset().unsigned_abs().into())
    }

    fn resolve_civil(&self, wanted: CivilDateTime) -> Result<Resolution<Self>, CronError> {
        let [month, day, hour, minute, second] =
            [wanted.month(), wanted.day(), wanted.hour(), wanted.minute(), wanted.second()].map(|part| part as i8);
        let resolve = || {
            let wanted = civil::DateTime::new(wanted.year() as i16, month, day, hour, minute, second, 0)?;
            let candidates = self.0.time_zone().to_ambiguous_zoned(wanted);
            Ok::<_, jiff::Error>((wanted, candidates.clone().earlier()?, candidates.later()?))
        };
        let (wanted, earlier, later) = resolve().map_err(|_| CronError::InvalidTime)?;
        Ok(match earlier {
            _ if earlier.datetime() != wanted => Resolution::Gap,
            _ if earlier == later => Resolution::Single(Self(earlier)),
            _ => Resolution::Ambiguous(Self(earlier), Self(later)),
        })
    }

    fn checked_add_seconds(&self, seconds: i64) -> Option<Self> {
        self.0.checked_add(SignedDuration::from_secs(seconds)).ok().map(Self)
    }

    fn cmp_instant(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schedule(text: &str, zone: &str) -> Result<Schedule, ScheduleError> {
        Schedule::of(
            &serde_json::from_value(serde_json::json!({"name": "a", "schedule": text, "timeZone": zone})).unwrap(),
        )
    }

    fn at(text: &str) -> Timestamp {
        format!("2030-{text}:00Z").parse().unwrap()
    }

    #[test]
    fn a_rule_fires_in_its_own_zone_and_once_when_the_clocks_change() {
        for (text, after, expected) in [
            ("0 9 * * *", "01-01T08:00", "01-02T08:00"),
            ("0 9 * * *", "07-01T00:00", "07-01T07:00"),
            ("@hourly", "01-01T08:00", "01-01T09:00"),
            ("0/20 * * * *", "01-01T08:00", "01-01T08:20"),
            ("0 0 15 * FRI", "01-01T00:00", "01-03T23:00"),
            ("30 2 * * *", "03-31T00:00", "03-31T01:00"),
            ("30 2 * * *", "10-27T00:30", "10-28T01:30"),
        ] {
            assert_eq!(schedule(text, "Europe/Berlin").unwrap().next_after(at(after)), Some(at(expected)), "{text}");
        }
        for (text, zone) in [("* * * * * *", "UTC"), ("61 * * * *", "UTC"), ("", "UTC"), ("* * * * *", "Mars/Base")] {
            assert!(schedule(text, zone).is_err(), "{text} {zone}");
        }
    }

    #[test]
    fn many_missed_times_are_due_as_the_last_one_and_an_edited_rule_is_not_due() {
        let daily = schedule("0 9 * * *", "UTC").unwrap();
        assert_eq!(daily.due(at("01-01T09:00"), at("01-05T08:00")), Some(at("01-04T09:00")));
        assert_eq!(daily.due(at("01-01T09:00"), at("01-01T08:59")), None);
        assert_eq!(daily.due(at("01-01T08:00"), at("01-01T08:00")), None);
    }
}
