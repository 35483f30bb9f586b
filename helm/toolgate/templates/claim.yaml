{{- if include "toolgate.makesClaim" . }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "toolgate.metadata" . | nindent 2 }}
  annotations:
    {{- /* The records outlast an uninstall, and a rollback to a release that had no claim. */}}
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ include "toolgate.claimSize" . | quote }}
{{- end }}
