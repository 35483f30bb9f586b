channels: [conda-forge]
dependencies:
  - etcd=3.4.16
  - gitea=1.25.5
  - kubernetes-client=1.34.3
  - kubernetes-helm=4.2.0
  - kubernetes-server=1.34.3
  - nodejs=26.10.0
  - postgresql=18.6
  - valkey-server=9.1.0
  - vault=2.0.1
