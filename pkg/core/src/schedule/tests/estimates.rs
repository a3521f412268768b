//! Estimates, assumed loads, component sets and descheduling.

use proptest::{prop_assert, prop_assert_eq, proptest};

use super::*;
use crate::cluster::estimate::Load;

impl Fixture {
    fn estimate(&mut self, name: &str, room: i64) -> &mut Self {
        self.known_room.entry(name.into()).or_default().at_most = Some(room);
        self
    }

    fn cpus(&mut self, cpus: &[i64]) -> &mut Self {
        for (cluster, cpu) in self.clusters.iter_mut().zip(cpus) {
            cluster.status.get_or_insert_default().resource_summary =
                from_value(json!({"allocatable": {"pods": 100, "cpu": cpu}})).unwrap();
        }
        self
    }
}

#[test]
fn an_estimate_or_an_assumed_load_lowers_only_its_own_cluster() {
    assert_eq!(Fixture::new(9, dynamic()).room(&[9, 4, 4]).estimate("a", 1).estimate("b", 99).targets(), "a=1 b=4 c=4");

    let mut fixture = Fixture::new(9, dynamic());
    let load = Load { demand: Demand::of(&fixture.binding.spec).unwrap().into(), units: 8 };
    fixture.known_room.entry("a".into()).or_default().assumed.push(load);
    assert_eq!(fixture.room(&[9, 4, 4]).targets(), "a=1 b=4 c=4");
}

#[test]
fn components_go_to_a_cluster_that_holds_a_whole_set_and_stay_there() {
    let component = |replicas, cpu| json!({"name": cpu, "replicas": replicas, "replicaRequirements": {"resourceRequest": {"cpu": cpu}}});
    let mut fixture = Fixture::new(0, spread(aggregated(), &[("cluster", 1, 1)]));
    fixture.binding.spec.components = from_value(json!([component(1, "2"), component(3, "1")])).unwrap();
    assert!(fixture.cpus(&[4, 4, 0]).failure().contains("too little free capacity for its components"));
    assert!(fixture.run().waits_for_capacity(&fixture.binding.spec));
    assert_eq!(fixture.cpus(&[4, 5, 0]).targets(), "b=0");
    assert_eq!(fixture.cpus(&[99, 0, 0]).targets(), "b=0");
    assert_eq!(fixture.run(), Outcome::Placed);
}

proptest! {
    #[test]
    fn no_cluster_gets_more_than_its_estimate(replicas in 1..20i32, estimates: [u8; 3], is_aggregated: bool) {
        let mut fixture = Fixture::new(replicas, if is_aggregated { aggregated() } else { dynamic() });
        let estimates = estimates.map(|room| i64::from(room % 9));
        fixture.room(&[99; 3]).estimate("a", estimates[0]).estimate("b", estimates[1]).estimate("c", estimates[2]);
        prop_assert_eq!(fixture.run().is_success(), estimates.iter().sum::<i64>() >= replicas.into());
        for target in &fixture.binding.spec.clusters {
            prop_assert!(Some(target.replicas.into()) <= fixture.known_room[&target.name].at_most);
        }
    }

    #[test]
    fn descheduling_takes_no_ready_replica_and_avoids_the_cluster_for_a_while(ready in 0..6i32, stuck in -2..9i32) {
        let mut fixture = Fixture::new(12, dynamic());
        fixture.room(&[9; 3]).run();
        let report = json!([{"clusterName": "a", "status": {"readyReplicas": ready}}]);
        fixture.binding.status.as_mut().unwrap().aggregated_status = serde_json::from_str(&report.to_string()).unwrap();
        let unschedulable = [TargetCluster { name: "a".into(), replicas: stuck }];
        let taken = descheduling::take_back(&mut fixture.binding, &unschedulable, at(0));
        let left = (4 - stuck.max(0)).max(ready.min(4));
        prop_assert_eq!(fixture.binding.spec.clusters[0].replicas, left);
        let avoided = |second| descheduling::avoided(&fixture.binding.metadata, at(second)).len();
        prop_assert_eq!([avoided(3599), avoided(3600), taken.len()], [usize::from(left < 4), 0, usize::from(left < 4)]);
    }
}
