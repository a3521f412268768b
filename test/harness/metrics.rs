//! Prometheus text, and the writes that an API server has counted.

use std::collections::BTreeMap;

use super::Server;

pub(crate) struct Metrics {
    samples: Vec<Sample>,
    types: BTreeMap<String, String>,
}

struct Sample {
    name: String,
    labels: String,
    value: f64,
}

impl Sample {
    fn label(&self, key: &str) -> &str {
        let mut pairs = self.labels.split(',').filter_map(|pair| pair.split_once('='));
        pairs.find(|(name, _)| *name == key).map_or("", |(_, value)| value.trim_matches('"'))
    }
}

impl Metrics {
    pub(crate) fn parse(text: &str) -> Self {
        let sample = |line: &str| {
            let (series, value) = line.rsplit_once(' ')?;
            let (name, labels) = series.trim_end_matches('}').split_once('{').unwrap_or((series, ""));
            Some(Sample { name: name.into(), labels: labels.into(), value: value.parse().ok()? })
        };
        let types = text.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split_once(' '));
        Self {
            samples: text.lines().filter(|line| !line.starts_with('#')).filter_map(sample).collect(),
            types: types.map(|(name, metric_type)| (name.into(), metric_type.into())).collect(),
        }
    }

    /// What the metric's `# TYPE` line says, such as `counter`.
    pub(crate) fn type_of(&self, name: &str) -> Option<&str> {
        self.types.get(name).map(String::as_str)
    }

    /// The sum of the series with this name and these labels, if there are any.
    pub(crate) fn sum(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let fits = |it: &&Sample| it.name == name && labels.iter().all(|(key, value)| it.label(key) == *value);
        self.samples.iter().filter(fits).map(|sample| sample.value).reduce(|sum, value| sum + value)
    }

    /// The sum of the series with this name whose `label` has a value that is picked, if there are any.
    pub(crate) fn sum_where(&self, name: &str, label: &str, picks: impl Fn(&str) -> bool) -> Option<f64> {
        let picked = self.samples.iter().filter(|sample| sample.name == name && picks(sample.label(label)));
        picked.map(|sample| sample.value).reduce(|sum, value| sum + value)
    }

    /// Whether some series of this name has the label.
    pub(crate) fn has_label(&self, name: &str, label: &str) -> bool {
        self.sum_where(name, label, |value| !value.is_empty()).is_some()
    }

    fn writes(&self) -> Writes {
        let mut writes = Writes::new();
        for sample in self.samples.iter().filter(|sample| sample.name == "apiserver_request_total") {
            let is_write = matches!(sample.label("verb"), "POST" | "PUT" | "PATCH" | "APPLY" | "DELETE");
            if is_write && sample.label("resource") != "leases" {
                let target = format!("{}/{}", sample.label("resource"), sample.label("subresource"));
                *writes.entry(target.trim_end_matches('/').into()).or_default() += sample.value as u64;
            }
        }
        writes
    }
}

/// Write requests by resource, such as `works` or `works/status`. Refused writes, writes that changed nothing and dry
/// runs are counted. Writes to Leases are not.
pub(crate) type Writes = BTreeMap<String, u64>;

pub(crate) struct WriteMeter<'a> {
    server: &'a Server,
    before: Writes,
}

impl<'a> WriteMeter<'a> {
    pub(crate) fn start(server: &'a Server) -> Self {
        let before = server.metrics().writes();
        assert!(!before.is_empty(), "{} counts no writes at all, so its metrics have changed form", server.name());
        Self { server, before }
    }

    /// The writes since the start.
    pub(crate) fn read(&self) -> Writes {
        let mut writes = self.server.metrics().writes();
        writes.retain(|target, count| {
            *count -= self.before.get(target).unwrap_or(&0);
            *count > 0
        });
        writes
    }

    #[track_caller]
    pub(crate) fn assert_silent(&self) {
        assert_eq!(self.read(), Writes::new(), "{} was written to", self.server.name());
    }
}
