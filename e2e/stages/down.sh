# Removes the clusters, the outside etcd and the network. The images and the packages stay.

docker ps --all --quiet --filter "name=^(keelson-(host|push|pull)-control-plane|$network-etcd(-network)?)$" | xargs --no-run-if-empty docker rm --force --volumes
docker network ls --quiet --filter "name=^$network$" | xargs --no-run-if-empty docker network rm
rm -rf "$state"/{*.{kubeconfig,inventory,crt,key},images.tar,backup,cache,karmada,logs}
