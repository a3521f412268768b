use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use keelson_api::keys::annotation;
use proptest::{option, prelude::*, sample::select};
use serde_json::json;

use super::{Reason::*, *};
use crate::object::meta::MetaExt;

const REASONS: [Reason; 10] = [
    TemplateDeleted,
    LastUserDeleted,
    PlacementChanged,
    ScaledToZero,
    Evicted,
    DependencyReleased,
    DerivedObjectDeleted,
    RolledBack,
    Recreated,
    Unjoin,
];
const STAKES: [Stake; 5] =
    [Stake::Nothing, Stake::Volume, Stake::OwnedClaims, Stake::CustomResources, Stake::Namespace];

prop_compose! {
    fn any_removal()(
        reason in select(&REASONS[..]),
        stake in select(&STAKES[..]),
        consent in option::weighted(0.3, select(&Consent::ALL[..])),
        [is_preserved, is_suspended, follows_karmada] in [prop::bool::weighted(0.25); 3],
        exceeded_limit in option::weighted(0.3, Just(5)),
        held_by_release in option::weighted(0.2, Just("web".to_owned())),
        named_by in option::weighted(0.3, Just("web".to_owned())),
        contents in option::weighted(0.4, select(vec![Contents::Undecided("a".into()), Contents::Staying("b".into())])),
    ) -> Removal {
        Removal {
            reason, stake, consent, is_preserved, is_suspended, follows_karmada, exceeded_limit, held_by_release, named_by,
            contents,
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(4000))]

    #[test]
    fn nothing_of_value_is_deleted_without_a_users_word(removal in any_removal()) {
        let verdict = decide(&removal);
        if !verdict.deletes() || removal.consent == Some(Consent::Delete) {
            return Ok(());
        }
        prop_assert!(!removal.is_preserved && removal.consent != Some(Consent::Orphan));
        prop_assert!(removal.held_by_release.is_none());
        prop_assert!(removal.reason != Recreated || matches!(removal.stake, Stake::Nothing | Stake::OwnedClaims));
        if removal.reason == PlacementChanged && removal.exceeded_limit.is_some() {
            prop_assert_eq!(removal.consent, Some(Consent::MassWithdrawal));
        }
        if removal.follows_karmada {
            return Ok(());
        }
        prop_assert!(removal.named_by.is_none() && removal.contents.is_none());
        if ![TemplateDeleted, LastUserDeleted].contains(&removal.reason) {
            prop_assert!(!removal.is_suspended && removal.stake != Stake::Volume);
            prop_assert_eq!(verdict == Verdict::DeleteWithoutClaims, removal.stake == Stake::OwnedClaims);
        }
    }

    #[test]
    fn consent_ends_every_hold(removal in any_removal()) {
        let orphaned = decide(&Removal { consent: Some(Consent::Orphan), ..removal.clone() });
        prop_assert_eq!(orphaned, Verdict::Release);
        let deleted = decide(&Removal { consent: Some(Consent::Delete), ..removal.clone() });
        let is_left = removal.reason == Unjoin && removal.stake == Stake::Namespace;
        prop_assert_eq!(deleted, if is_left { Verdict::Release } else { Verdict::Delete });
    }

    #[test]
    fn an_unjoin_waits_only_for_its_own_removals_and_deletes_no_namespace(removal in any_removal()) {
        let verdict = decide(&Removal { reason: Unjoin, ..removal.clone() });
        prop_assert!(!matches!(verdict, Verdict::Keep(_)));
        prop_assert!(!matches!(verdict, Verdict::Wait(_)) || matches!(removal.contents, Some(Contents::Undecided(_))));
        prop_assert!(removal.stake != Stake::Namespace || !verdict.deletes());
    }
}

#[test]
fn with_nothing_in_its_way_a_copy_is_deleted() {
    for reason in REASONS {
        assert_eq!(decide(&Removal::new(reason, Stake::Nothing)), Verdict::Delete);
    }
    for stake in STAKES {
        assert_eq!(decide(&Removal::new(TemplateDeleted, stake)), Verdict::Delete);
        let as_karmada = Removal { follows_karmada: true, is_suspended: true, ..Removal::new(Evicted, stake) };
        assert_eq!(decide(&as_karmada), Verdict::Delete);
    }
}

#[test]
fn a_stateful_set_has_a_stake_only_if_it_takes_its_claims_along() {
    let stake = |when_deleted: &str| {
        let spec = json!({"persistentVolumeClaimRetentionPolicy": {"whenDeleted": when_deleted}});
        Stake::of(&json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "spec": spec}))
    };
    assert_eq!([stake("Delete"), stake("Retain")], [Stake::OwnedClaims, Stake::Nothing]);
    assert_eq!(Stake::of_kind(&Gvk::new("example.com/v1", "Namespace")), Stake::Nothing);
}

#[test]
fn a_stored_record_is_read_back() {
    let text = r#"{"reason":"PlacementChanged","state":"Kept","obstacle":"it holds data","template":{"apiVersion":"v1","kind":"PersistentVolume","name":"a"}}"#;
    let mut work = ObjectMeta::default();
    work.set_annotation(annotation::REMOVAL, Some(text));
    let record = RemovalRecord::of_held(&work).unwrap();
    assert_eq!(record.summary(), "its placement changed, but it holds data");
    record.write(&mut work);
    assert_eq!(work.annotation(annotation::REMOVAL), Some(text));
}
