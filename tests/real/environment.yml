channels: [conda-forge]
dependencies:
  - etcd=3.4.16
  - gitea=1.25.5
  - kubernetes-server=1.34.3
  - nodejs=26.10.0
