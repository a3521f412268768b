use std::fs;

use keelson_cli::program::usage_error_message;
use keelson_install::control_plane::{ControlPlane, Etcd};

use super::{
    deinit::erase,
    files::{copies_of, write_kubeconfig},
};
use crate::cli::{Command, parse};

fn control_plane(flags: &str) -> Result<ControlPlane, String> {
    let cli = parse(["keelson", "init"].into_iter().chain(flags.split_whitespace()))
        .map_err(|error| usage_error_message(&error))?;
    let Command::Init(args) = cli.command else { unreachable!() };
    args.control_plane().map_err(|error| format!("{error:#}"))
}

#[test]
fn karmadactls_flags_mean_the_same() {
    let control_plane = control_plane(
        "--private-image-registry mirror --kube-image-tag v9 --etcd-image own/etcd --image-pull-secrets a,b \
         --karmada-controller-manager-extra-args --controllers=*,-namespace,--v=2 --karmada-scheduler-extra-args=--v=1 \
         --karmada-webhook-replicas 2 --crds crds.tar.gz --cert-external-ip 127.0.0.2,::1 --cert-external-dns Hub.test",
    )
    .unwrap();
    let Etcd::Local(etcd) = &control_plane.etcd else { panic!("etcd is external") };
    let images = [&etcd.workload, &control_plane.api_server].map(|workload| workload.image.name.as_str());
    assert_eq!(images, ["own/etcd", "mirror/kube-apiserver:v9"]);
    assert!(control_plane.manager.image.name.starts_with("mirror/keelson"));
    assert_eq!(control_plane.manager.image.pull_secrets, ["a", "b"]);
    assert_eq!(control_plane.manager.extra_args, ["--v=1", "--controllers=*,-namespace", "--v=2"]);
    assert_eq!(control_plane.exposure.names, ["127.0.0.2", "::1", "hub.test"]);
}

#[test]
fn a_bad_flag_is_named() {
    let cases = [
        ("--etcd-replicas=0", "--etcd-replicas"),
        ("--etcd-storage-mode=disk", "hostPath, PVC, emptyDir"),
        ("--etcd-pvc-size=lots", "such as 5Gi"),
        ("--cert-validity-period=1s", "from 10m"),
        ("--external-etcd-servers=etcd:2379", "expected a URL"),
        ("--external-etcd-key-prefix=/a", "--external-etcd-servers"),
        ("--ca-cert-file=/dev/null", "--ca-key-file"),
        ("--ca-cert-file=/dev/null --ca-key-file=/dev/null", "--ca-cert-file /dev/null: it holds no certificate"),
        ("--ca-cert-file=/dev/zero --ca-key-file=/dev/null", "larger than 256 KiB"),
        ("--image=docker.io/karmada/karmada-controller-manager:v1", "Karmada's image"),
        ("--etcd-extra-args=v=2", "such as --v=2"),
    ];
    for (flags, expected) in cases {
        let message = control_plane(flags).err().unwrap_or_default();
        assert!(message.contains(expected), "{flags}: {message}");
    }
}

#[test]
fn another_hubs_kubeconfig_is_set_aside_and_found_again() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("karmada-apiserver.config");
    let kubeconfig = |ca, url, key| {
        format!("clusters: [{{name: a, cluster: {{server: {url}, certificate-authority-data: {ca}}}}}] # {key}")
    };
    // After the first write come a renewal, another hub with the same CA, and a hub with its own CA.
    for (ca, url, key, files) in [("one", "a", 1, 1), ("one", "a", 2, 1), ("one", "b", 3, 2), ("two", "b", 4, 3)] {
        write_kubeconfig(&path, &kubeconfig(ca, url, key)).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), kubeconfig(ca, url, key));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), files);
    }

    let first = kubeconfig("one", "a", 2);
    fs::write(path.with_added_extension("mine"), &first).unwrap();
    let aside = path.with_added_extension(keelson_core::object::names::digest(first.as_bytes()));
    assert_eq!(copies_of(first.as_bytes(), Some(folder.path())), [aside]);
}

#[test]
fn only_etcds_folder_is_erased() {
    let root = tempfile::tempdir().unwrap();
    let data = root.path().join("data");
    fs::create_dir_all(data.join("member/wal")).unwrap();
    assert!(erase(root.path()).is_err() && data.exists());
    erase(&data).unwrap();
    assert!(!data.exists() && erase(&data).is_ok());
}
