//! The times at which a stage may start a cluster.

use jiff::{
    Timestamp, ToSpan,
    civil::{Date, Time, Weekday},
    tz::TimeZone,
};
use keelson_api::strategy::{Day, Window};

/// `None` for a name that the IANA database lacks.
pub fn time_zone(window: &Window) -> Option<TimeZone> {
    if window.time_zone.is_empty() {
        return Some(TimeZone::UTC);
    }
    TimeZone::get(&window.time_zone).ok().filter(|zone| !zone.is_unknown())
}

/// Parses `HH:MM`.
pub fn time_of_day(text: &str) -> Option<Time> {
    Time::strptime("%H:%M", text).ok()
}

/// When the next window opens. `None` if one is open now, or there are none.
pub fn next_opening(windows: &[Window], now: Timestamp) -> Option<Timestamp> {
    let unfinished = windows.iter().flat_map(|window| occurrences(window, now)).filter(|(_, end)| *end > now);
    unfinished.map(|(start, _)| start).min().filter(|start| *start > now)
}

/// The window's starts and ends around `now`. Two weeks of them, because a change of clocks can swallow one.
fn occurrences(window: &Window, now: Timestamp) -> Vec<(Timestamp, Timestamp)> {
    let (Some(zone), Some(start), Some(end)) =
        (time_zone(window), time_of_day(&window.start), time_of_day(&window.end))
    else {
        return Vec::new();
    };
    let today = zone.to_datetime(now).date();
    let occurrence = |date: Date| {
        let last_date = if end > start { date } else { date.tomorrow().ok()? };
        Some((zone.to_timestamp(date.to_datetime(start)).ok()?, zone.to_timestamp(last_date.to_datetime(end)).ok()?))
    };
    let dates = (-1..=14).filter_map(|offset: i32| today.checked_add(offset.days()).ok());
    let open = dates.filter(|date| window.days.is_empty() || window.days.contains(&day_of(*date)));
    open.filter_map(occurrence).filter(|(start, end)| start < end).collect()
}

fn day_of(date: Date) -> Day {
    match date.weekday() {
        Weekday::Monday => Day::Mon,
        Weekday::Tuesday => Day::Tue,
        Weekday::Wednesday => Day::Wed,
        Weekday::Thursday => Day::Thu,
        Weekday::Friday => Day::Fri,
        Weekday::Saturday => Day::Sat,
        Weekday::Sunday => Day::Sun,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_window_opens_on_its_days_in_its_zone_and_may_pass_midnight() {
        let night = json!({"days": ["Fri"], "start": "22:00", "end": "04:00", "timeZone": "Europe/Berlin"});
        let skipped = json!({"days": ["Sun"], "start": "02:15", "end": "03:00", "timeZone": "Europe/Berlin"});
        for (window, now, opening) in [
            (&night, "2026-01-09T20:59:59Z", Some("2026-01-09T21:00:00Z")),
            (&night, "2026-01-09T21:00:00Z", None),
            (&night, "2026-01-10T02:59:59Z", None),
            (&night, "2026-01-10T03:00:00Z", Some("2026-01-16T21:00:00Z")),
            (&night, "2026-07-10T12:00:00Z", Some("2026-07-10T20:00:00Z")),
            (&skipped, "2026-03-28T12:00:00Z", Some("2026-04-05T00:15:00Z")),
            (&json!({"start": "00:00", "end": "00:00"}), "2026-01-09T00:00:00Z", None),
        ] {
            let windows = [serde_json::from_value(window.clone()).unwrap()];
            assert_eq!(next_opening(&windows, now.parse().unwrap()), opening.map(|it| it.parse().unwrap()), "{now}");
        }
        assert_eq!(next_opening(&[], Timestamp::UNIX_EPOCH), None);
    }
}
