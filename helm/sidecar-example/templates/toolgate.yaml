{{ include "toolgate.sidecar.configMap" . }}
